/* --list and --cat */
#include "base/text.h"
#include "cli/cli.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_name(struct buffer *line, const char *name, bool to_terminal)
{
    line->length = 0;
    /* Only what would break a line or a terminal is escaped, so that a name can be given back to --cat. */
    if (to_terminal || strchr(name, '\n') != nullptr)
        text_escape_string(line, name);
    else
        buffer_append_string(line, name);
    puts(buffer_string(line));
}

static int list(struct invocation *invocation, struct tree *tree, struct error *err)
{
    const char *path = invocation->operand_count > 1 ? invocation->operands[1] : "";
    bool to_terminal = isatty(STDOUT_FILENO);
    struct buffer line = {0};
    struct tree_child child;
    uint64_t node;
    int rc = tree_resolve(tree, path, &node, err);
    if (rc == 0)
        batch_check_narrowing(invocation, tree, node);
    if (rc == 0 && !tree_is_folder(tree, node))
        print_name(&line, path, to_terminal);
    for (uint64_t position = 0; rc == 0 && tree_is_folder(tree, node) && (rc = task_may_wait(err)) == 0 &&
                                (rc = tree_child_at(tree, node, position, &child, err)) == 0 && child.node != 0;
         position++)
        print_name(&line, child.name, to_terminal);
    rc = rc == 0 && line.failed ? error_no_memory(err) : rc;
    buffer_free(&line);
    return rc;
}

int mode_list(struct invocation *invocation)
{
    if (invocation->trace.ranks == nullptr)
        warn_of_narrowing(invocation, "on --list, since no name depends on the time");
    return run_batch(invocation, (struct trace_purpose){0}, list);
}

static bool write_loan(int fd, const struct loan *loan)
{
    for (const struct iovec *piece = loan->pieces; piece < loan->pieces + loan->count; piece++) {
        for (size_t done = 0; done < piece->iov_len;) {
            ssize_t count = write(fd, (const char *)piece->iov_base + done, piece->iov_len - done);
            if (count < 0)
                return false;
            done += (size_t)count;
        }
    }
    return true;
}

int copy_file(struct tree *tree, uint64_t node, int fd, const char *destination, _Atomic uint64_t *copied,
              struct error *err)
{
    const size_t piece = 256 * KIB;
    int rc = 0;
    for (uint64_t offset = 0, got = piece; rc == 0 && got == piece && (rc = task_may_wait(err)) == 0; offset += got) {
        struct loan loan = {0};
        rc = tree_borrow(tree, node, offset, piece, &loan, err);
        task_pause();
        if (!write_loan(fd, &loan)) {
            rc = error_system(err, "cannot write to %s", destination);
            err->code = rc = rc == EINTR ? EINTR : OUTPUT_FAILED;
        }
        *copied += got = loan.length;
        loan_end(&loan);
    }
    return rc;
}

static int cat_node(struct invocation *invocation, struct tree *tree, uint64_t node, const char *path,
                    struct error *err)
{
    _Atomic uint64_t copied = 0;
    tree_expect(tree, node);
    batch_check_narrowing(invocation, tree, node);
    int rc = tree_is_folder(tree, node)
                 ? error_set(err, EISDIR, "%s: is a folder; name its files, as '%s/*'", path, path)
                 : copy_file(tree, node, STDOUT_FILENO, "standard output", &copied, err);
    return batch_carry_on(invocation, tree, rc, err);
}

/* The shell cannot see into the trace, so a pattern in the last part of a path is matched here. */
static int cat_matches(struct invocation *invocation, struct tree *tree, const char *path, bool *matched,
                       struct error *err)
{
    const char *pattern = basename(path);
    char *folder_path = strndup(path, (size_t)(pattern - path));
    struct error ignored;
    struct tree_child child;
    uint64_t folder;
    bool searchable = folder_path != nullptr && strpbrk(pattern, "*?[") != nullptr &&
                      tree_resolve(tree, folder_path, &folder, &ignored) == 0;
    free(folder_path);
    int rc = 0;
    for (uint64_t position = 0;
         searchable && rc == 0 && tree_child_at(tree, folder, position, &child, &ignored) == 0 && child.node != 0;
         position++) {
        if (!child.is_folder && fnmatch(pattern, child.name, FNM_PERIOD) == 0) {
            *matched = true;
            rc = cat_node(invocation, tree, child.node, child.name, err);
        }
    }
    return rc;
}

static int cat(struct invocation *invocation, struct tree *tree, struct error *err)
{
    int rc = 0;
    invocation->wants_named_files = true;
    for (int i = 1; rc == 0 && i < invocation->operand_count; i++) {
        const char *path = invocation->operands[i];
        uint64_t node;
        bool matched = false;
        int found = tree_resolve(tree, path, &node, err);
        invocation->wants_named_files &= found == 0 && !tree_can_be_narrowed(tree, node);
        if (found == 0)
            rc = cat_node(invocation, tree, node, path, err);
        else if (found != ENOENT || ((rc = cat_matches(invocation, tree, path, &matched, err)) == 0 && !matched))
            rc = batch_carry_on(invocation, tree, found, err);
    }
    return rc;
}

int mode_cat(struct invocation *invocation)
{
    return run_batch(invocation, (struct trace_purpose){0}, cat);
}
