/* The damage of the files that a result has read. */
#include "format/opening.h"

/* A reader that needs a missing or unreadable file has failed by itself. */
static int report_file_damage(struct trace *trace, const struct entry *entry, struct error *err)
{
    int rc = blob_measure(entry->blob, &(struct blob_size){}, err);
    report_replay_damage(&trace->report, entry->path);
    return rc == ENOENT || rc == EACCES ? 0 : rc;
}

int trace_report_rank_damage(struct trace *trace, const struct rank *rank, struct error *err)
{
    int rc = 0;
    for (uint32_t index = 0; rc == 0 && index < rank_entry_count(rank); index++)
        rc = report_file_damage(trace, catalog_entry(&trace->catalog, rank_entry(rank, index)), err);
    return rc;
}

int trace_report_shared_damage(struct trace *trace, struct error *err)
{
    if (trace->format->role_of == nullptr)
        return 0;
    CATALOG_EACH(number, &trace->catalog) {
        const struct entry *entry = catalog_entry(&trace->catalog, number);
        bool is_shared = entry->file != nullptr && trace->format->role_of(trace, entry) == FILE_SHARED;
        int rc = is_shared ? report_file_damage(trace, entry, err) : 0;
        if (rc != 0)
            return rc;
    }
    return 0;
}
