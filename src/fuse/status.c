#include "fuse/status.h"

#include "base/text.h"
#include "fuse/mount.h"
#include "source/posix_file.h"

/* A page's `line` is 0 at the start, N from the Nth damaged file, or this plus a position among the files on disk. */
static const uint64_t FROM_CHANGES = UINT64_C(1) << 62;

static const char *const CHANGE_TEXTS[] = {[SOURCE_GROWN] = "has grown; shown as it was",
                                           [SOURCE_REWRITTEN] = "rewritten",
                                           [SOURCE_REPLACED] = "replaced",
                                           [SOURCE_REMOVED] = "removed"};

/* False if the page is full. An empty one takes any line, cut if need be. */
static bool add_line(struct buffer *page, const char *key, const char *text)
{
    if (page->length > 0 && page->length + strlen(key) + strlen(text) + 1 >= STATUS_PAGE_SIZE)
        return false;
    buffer_printf(page, "%s%.*s\n", key, (int)(STATUS_PAGE_SIZE - strlen(key) - 2), text);
    return true;
}

static void list_damage(struct tree *tree, uint64_t *line, struct buffer *page)
{
    if (*line == 0) {
        tree_describe(tree, page);
        ++*line;
    }
    const char *damage;
    while ((damage = report_damage_at(&tree_trace(tree)->report, *line - 1)) != nullptr &&
           add_line(page, DAMAGED_KEY, damage))
        ++*line;
    if (damage == nullptr)
        *line = FROM_CHANGES;
}

static int look_at_file(void *context, size_t number, struct error *err)
{
    const char *path;
    struct source_file *file = trace_disk_file(context, number, &path);
    if (file != nullptr)
        posix_file_look_for_change(file);
    return task_may_wait(err);
}

static void list_changes(const struct trace *trace, uint64_t *line, struct buffer *page)
{
    for (size_t number = *line - FROM_CHANGES; number < trace_disk_file_count(trace); number++) {
        const char *path;
        const struct source_file *file = trace_disk_file(trace, number, &path);
        enum source_change change = file != nullptr ? posix_file_last_change(file) : SOURCE_SAME;
        if (change == SOURCE_SAME)
            continue;
        struct buffer text = {0};
        text_escape_string(&text, path);
        buffer_printf(&text, ": %s", CHANGE_TEXTS[change]);
        bool fits = add_line(page, "changed: ", buffer_string(&text));
        page->failed |= text.failed;
        buffer_free(&text);
        if (!fits) {
            *line = FROM_CHANGES + number;
            return;
        }
    }
    *line = 0;
}

int status_fill_page(struct tree *tree, uint64_t *line, struct buffer *page, struct error *err)
{
    struct trace *trace = tree_trace(tree);
    if (*line == FROM_CHANGES) {
        int rc = task_may_wait(err);
        if (rc != 0 ||
            (rc = workers_for_each(trace->workers, trace_disk_file_count(trace), 0, look_at_file, trace, err)) != 0)
            return rc;
    }
    if (*line < FROM_CHANGES)
        list_damage(tree, line, page);
    else
        list_changes(trace, line, page);
    buffer_append(page, "", 1);
    return page->failed ? error_no_memory(err) : 0;
}
