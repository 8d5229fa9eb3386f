/* The tables of each selected file, made by one pass or loaded from the index. They depend on no other rank, so each
 * file's are saved separately, and can be made on any node. Thread-safe. A `file` is an index among those selected. */
#pragma once

#include "analysis/rank/event_iterator.h"
#include "analysis/rank/tables.h"
#include "analysis/rank/time_bins.h"

/* Of the selected files, within the window. */
struct run_span {
    uint64_t event_count;
    int64_t start;              /* from time 0 */
    struct time_bins bins;      /* from `start` on, for the run's duration */
    uint64_t recorded_duration; /* without the time between captures */
    size_t damaged_file_count;
    bool has_numbered_ranks;
};

/* The fields after `span` are private. */
struct analysis {
    struct trace_filter *filter;
    struct table_storage storage;
    struct result_cache *cache; /* nullptr if results are not saved */
    struct run_span span;       /* after analysis_run() */

    struct once listed;
    struct result origin_found, span_summed;
    struct block_list saved_origin;
    struct step_window *step_window;
    struct file_analysis *files;
    _Atomic uint64_t done_count, done_bytes;
    atomic_bool has_part[PART_COUNT]; /* of every file */
    atomic_bool lacks_parts;          /* of some file, in the index too */
};

/* Reads nothing. */
void analysis_init(struct analysis *analysis, struct trace_filter *filter);
void analysis_free(struct analysis *analysis);

/* Selects the files and finds time 0 and the window of --step, which views need. */
[[nodiscard]] int analysis_prepare(struct analysis *analysis, struct error *err);

/* As event_iterator_open() at the start, but from the last saved checkpoint before the window, if there is one: the
 * iterator's stacks then hold the threads and open calls so far. */
[[nodiscard]] int analysis_open_iterator(struct analysis *analysis, struct event_iterator *iterator,
                                         const struct rank *rank, bool matches, size_t largest_read, struct error *err);

/* Calls `visit` with each event of a file, from such a start. Inline, so that `visit` can be. */
[[nodiscard]] static inline int analysis_visit_events(struct analysis *analysis, const struct rank *rank, bool matches,
                                                      int (*visit)(void *, const struct event *, struct error *),
                                                      void *context, struct error *err)
{
    struct event_iterator iterator;
    struct event event;
    int rc = analysis_open_iterator(analysis, &iterator, rank, matches, EVENT_READ_SIZE, err);
    while (rc == 0 && (rc = event_iterator_next(&iterator, &event, err)) == 0 && !iterator.ended)
        rc = visit(context, &event, err);
    event_iterator_close(&iterator);
    return rc;
}

/* Makes a file's statistics and one other part available, after trace_filter_select() or, with a window,
 * analysis_prepare(). Damage in its events is reported, and is no failure. */
[[nodiscard]] int analysis_run_file(struct analysis *analysis, size_t file, enum rank_part part, struct error *err);

/* The same for all files, on all threads. It also prepares, and fills analysis->span. */
[[nodiscard]] int analysis_run(struct analysis *analysis, enum rank_part part, struct error *err);

/* After that: whether every part of every file is available without another pass. */
static inline bool analysis_has_all_parts(const struct analysis *analysis)
{
    return !analysis->lacks_parts || analysis->has_part[PART_DETAIL];
}

/* The part must be available. */
struct table_reader analysis_read_table(const struct analysis *analysis, size_t file, enum rank_part part,
                                        const struct schema *schema);

/* After analysis_run(). */
const struct rank_span *analysis_get_span(const struct analysis *analysis, size_t file);

/* A file with no rank and no device work, beside ranked ones, enters no mean and no diagnosis. */
bool analysis_is_helper_file(const struct analysis *analysis, size_t file);

/* Gives ERROR_DAMAGE and its message if the file is damaged. */
[[nodiscard]] int analysis_check_file(const struct analysis *analysis, size_t file, struct error *err);

/* All are 0 until a file is first analysed. Bytes are of the source, as it is stored. Never waits. */
struct analysis_progress {
    uint64_t done_count, file_count;
    uint64_t done_bytes;
};

struct analysis_progress analysis_get_progress(struct analysis *analysis);
