/* The public library, over the tree. */
#include "api/api.h"

#include <stdio.h>

int api_finish(int rc, const struct error *err, struct tracemount_error *error)
{
    if (rc != 0 && error != nullptr) {
        error->code = rc;
        snprintf(error->text, sizeof error->text, "%s", err->text);
    }
    return rc;
}

const char *tracemount_version(void)
{
    return TRACEMOUNT_VERSION;
}

int tracemount_open(const char *source, const struct tracemount_options *options, struct tracemount **trace,
                    struct tracemount_error *error)
{
    return tracemount_open_at(source, nullptr, options, trace, error);
}

int tracemount_open_at(const char *source, const char *path, const struct tracemount_options *options,
                       struct tracemount **trace, struct tracemount_error *error)
{
    static const struct tracemount_options defaults;
    struct error err;
    struct tree *tree = nullptr;
    int rc = tree_open(source, options != nullptr ? options : &defaults, &(struct trace_purpose){.choice = path}, &tree,
                       &err);
    *trace = (struct tracemount *)tree;
    return api_finish(rc, &err, error);
}

void tracemount_close(struct tracemount *trace)
{
    struct error logged;
    if (trace != nullptr)
        (void)tree_close(tree_of(trace), &logged);
}

int tracemount_list(struct tracemount *trace, const char *path,
                    bool (*visit)(void *context, const char *name, bool is_folder), void *context,
                    struct tracemount_error *error)
{
    struct error err;
    struct tree_child child;
    uint64_t folder;
    int rc = tree_resolve(tree_of(trace), path, &folder, &err);
    for (uint64_t position = 0; rc == 0; position++) {
        rc = tree_child_at(tree_of(trace), folder, position, &child, &err);
        if (rc == 0 && (child.node == 0 || !visit(context, child.name, child.is_folder)))
            break;
    }
    return api_finish(rc, &err, error);
}

int tracemount_stat(struct tracemount *trace, const char *path, struct tracemount_stat *status,
                    struct tracemount_error *error)
{
    struct error err;
    struct tree_stat found;
    uint64_t node;
    int rc = tree_resolve(tree_of(trace), path, &node, &err);
    if (rc == 0 && (rc = tree_stat(tree_of(trace), node, &found, &err)) == 0)
        *status = (struct tracemount_stat){found.is_folder, found.size.damaged, found.size.good};
    return api_finish(rc, &err, error);
}

int tracemount_read(struct tracemount *trace, const char *path, uint64_t offset, void *bytes, size_t length,
                    size_t *got, struct tracemount_error *error)
{
    struct error err;
    uint64_t node;
    *got = 0;
    int rc = tree_resolve(tree_of(trace), path, &node, &err);
    if (rc == 0 && offset == 0)
        tree_expect(tree_of(trace), node);
    if (rc == 0)
        rc = tree_read(tree_of(trace), node, offset, bytes, length, got, &err);
    return api_finish(rc, &err, error);
}
