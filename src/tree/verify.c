#include "tree/verify.h"

#include "format/opening.h"
#include "io/input.h"

#include <stdlib.h>

struct check {
    struct indexer *indexer;
    struct analysis *analysis;
    struct trace_filter *filter;
    _Atomic uint64_t *records;
};

/* Nothing in a plain file can be checked, but its disk can fail. */
static int read_plain_file(void *context, size_t number, struct error *err)
{
    const struct check *check = context;
    struct entry *entry = catalog_entry(&check->filter->trace->catalog, (uint32_t)number);
    if (!trace_covers(check->filter->trace, entry))
        return 0;
    if (entry->blob == nullptr)
        return entry->children.failure == 0
                   ? 0
                   : indexer_carry_on(check->indexer, error_set(err, EACCES, "%s: not checked", entry->path), err);
    struct input input;
    input_init(&input, source_file_blob(entry->file), entry->path, 0, MIB);
    int rc = 0;
    for (; rc == 0 && !entry->compressed && !input.at_end; input.next = input.end)
        rc = input_want(&input, 1, err);
    input_free(&input);
    return indexer_carry_on(check->indexer, rc, err);
}

static inline int count_record(void *records, const struct event *event, struct error *err)
{
    (void)err;
    *(uint64_t *)records += event->is_shown;
    return 0;
}

static int read_records(void *context, size_t position, struct error *err)
{
    const struct check *check = context;
    uint64_t records = 0;
    int rc = analysis_visit_events(check->analysis, trace_filter_get_file(check->filter, position), false, count_record,
                                   &records, err);
    *check->records += records;
    return indexer_carry_on(check->indexer, rc, err);
}

int trace_verify(struct indexer *indexer, struct views *views, _Atomic uint64_t *records, struct error *err)
{
    struct trace_filter *filter = views_get_filter(views);
    struct trace *trace = filter->trace;
    struct check check = {indexer, views_get_analysis(views), filter, records};
    int rc = workers_for_each(trace->workers, trace->catalog.entries.count, 0, read_plain_file, &check, err);
    /* The records first, since reading them decodes most files, which then need no pass of their own. */
    if (rc == 0 && views_have_events(views)) {
        if ((rc = analysis_prepare(check.analysis, err)) == 0)
            rc = trace_filter_load_names(filter, err);
        rc = rc == 0 ? workers_for_each(trace->workers, trace_filter_count_files(filter), 0, read_records, &check, err)
                     : indexer_carry_on(indexer, rc, err);
    }
    return rc != 0 ? rc : indexer_measure(indexer, err);
}
