/* The steps of one rank's records, as in steps.tsv, and the launches of its device work. Work may come before its
 * launch, and a step may turn out to be none, so those take a pass of their own. One thread at a time. */
#pragma once

#include "analysis/rank/step_detector.h"
#include "table/external_sorter.h"

/* Each may be ABSENT. */
struct record_link {
    int64_t step, launch_id;
};

/* The fields are private. */
struct record_links {
    struct step_detector detector;
    struct external_sorter work_links;
    ARRAY(struct trailing_step) trailing_steps;
};

/* In a format with device work, a record's id is the count of such events before its own. */
static inline bool event_begins_record(const struct event *event)
{
    return event->kind != TRACEMOUNT_LEAVE || event->interval_symbol == nullptr;
}

/* For `iterator`, which need not be open yet. Free `links` however this ends. */
[[nodiscard]] int record_links_init(struct record_links *links, const struct event_iterator *iterator,
                                    struct trace_filter *filter, const struct rank *rank, struct error *err);
void record_links_free(struct record_links *links);

/* For every event of the iterator, before the functions below. */
[[nodiscard]] static inline int record_links_add(struct record_links *links, const struct event *event,
                                                 struct error *err)
{
    struct detected_step *begun;
    return step_detector_add(&links->detector, event, &begun, err);
}

/* Of the device work with that id; changes nothing if it has no launch. Ids must rise from call to call. */
[[nodiscard]] int record_links_find_work(struct record_links *links, int64_t id, struct record_link *link,
                                         struct error *err);

/* Of the latest event, on a host thread of `worker`. */
[[nodiscard]] int record_links_find_step(struct record_links *links, uint32_t worker, int64_t time, int64_t *step,
                                         struct error *err);
