#include "analysis/origin.h"

#include "analysis/rank/rank_pass.h"

constexpr size_t READ_SIZE = 16 * KIB;

struct origin_search {
    struct trace_filter *filter;
    span_finder *find_span;
    void *context;
    pthread_mutex_t lock;
    struct rank_span run;
};

static void add_timestamp(struct rank_span *span, uint64_t timestamp)
{
    if (!span->has_events || (int64_t)(timestamp - span->first) < 0)
        span->first = timestamp;
    span->has_events = true;
}

static int read_first_events(struct trace_filter *filter, const struct rank *rank, struct rank_span *span,
                             struct error *err)
{
    int rc = trace_filter_load_names(filter, err);
    if (rc != 0)
        return rc;
    struct event_iterator iterator;
    struct event event;
    bool with_arguments = filter->will_read_arguments &&
                          filter->trace->format->events->open_with_arguments != nullptr &&
                          trace_filter_find_file(filter, rank) != SIZE_MAX;
    rc = with_arguments ? event_iterator_open_for_records(&iterator, filter, rank, err)
                        : event_iterator_open_standalone(&iterator, filter, rank, READ_SIZE, err);
    for (size_t count = 0;
         rc == 0 && !iterator.reader->ended && (count < ORIGIN_EVENT_COUNT || iterator.reader->unordered); count++)
        if ((rc = iterator.format->next(iterator.reader, &event, err)) == 0 && !iterator.reader->ended)
            add_timestamp(span, event.timestamp);
    event_iterator_close(&iterator);
    /* A damaged file fails the passes that read it, and no others. */
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static int search_file(void *context, size_t index, struct error *err)
{
    struct origin_search *search = context;
    const struct rank *rank = &trace_recorded_ranks(search->filter->trace)->all.items[index];
    struct rank_span span = {0};
    bool found;
    int rc = search->find_span(search->context, rank, &span, &found, err);
    if (rc == 0 && !found)
        rc = read_first_events(search->filter, rank, &span, err);
    pthread_mutex_lock(&search->lock);
    if (span.has_events)
        add_timestamp(&search->run, span.first);
    pthread_mutex_unlock(&search->lock);
    return rc;
}

int origin_find(struct trace_filter *filter, span_finder *find_span, void *context, struct error *err)
{
    struct origin_search search = {filter, find_span, context, .lock = PTHREAD_MUTEX_INITIALIZER};
    int rc = workers_for_each(filter->trace->workers, trace_recorded_ranks(filter->trace)->all.count, 0, search_file,
                              &search, err);
    filter->origin = search.run.first;
    return rc;
}
