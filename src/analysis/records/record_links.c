#include "analysis/records/record_links.h"

#include "analysis/rank/launch_join.h"

/* A launch, or device work. */
struct correlated_record {
    struct correlation_key key;
    uint64_t id;
    uint64_t step_index; /* of a launch; 0 outside all steps */
    int64_t step_number;
};

struct work_link {
    uint64_t id;
    struct record_link link;
};

/* The last of its cycle, and so short that it is no step unless it launched work. */
struct trailing_step {
    uint64_t index;
    bool has_work;
};

struct link_pass {
    struct record_links *links;
    struct event_iterator iterator;
    struct step_detector detector;
    struct launch_join join;
    struct detected_step latest_step;
};

static struct trailing_step *find_trailing_step(const struct record_links *links, uint64_t index)
{
    size_t count = array_count_up_to(&links->trailing_steps, index);
    struct trailing_step *step = count > 0 ? &links->trailing_steps.items[count - 1] : nullptr;
    return step != nullptr && step->index == index ? step : nullptr;
}

static uint64_t get_duration(const struct detected_step *step)
{
    return (uint64_t)step->end - (uint64_t)step->start;
}

/* A short step is taken for trailing until another of its cycle begins. False when out of memory. */
static bool add_step(struct link_pass *pass, const struct detected_step *step)
{
    auto trailing_steps = &pass->links->trailing_steps;
    struct detected_step previous = pass->latest_step;
    pass->latest_step = *step;
    if (previous.index == 0 || previous.cycle != step->cycle)
        return true;
    trailing_steps->count -= find_trailing_step(pass->links, previous.index) != nullptr;
    if (!step->is_profiler_step || !step_is_negligible(get_duration(step), get_duration(&previous)))
        return true;
    struct trailing_step *added = array_push(trailing_steps);
    if (added != nullptr)
        added->index = step->index;
    return added != nullptr;
}

static int add_event(struct link_pass *pass, const struct event *event, uint64_t id, struct error *err)
{
    struct detected_step *step;
    int rc = step_detector_add(&pass->detector, event, &step, err);
    if (rc == 0 && step != nullptr && !add_step(pass, step))
        return error_no_memory(err);
    if (rc != 0 || event->call.duration == ABSENT || event->call.correlation == ABSENT)
        return rc;
    struct correlated_record record = {make_correlation_key(event), id, .step_number = ABSENT};
    if (event->call.work != WORK_NONE)
        return external_sorter_add(&pass->join.work, &record, err);
    /* A wait on a stream has the correlation of the host's call too. */
    struct thread_description thread = event_iterator_describe_thread(&pass->iterator, event->thread);
    if (thread.is_gpu || (rc = step_detector_find(&pass->detector, thread.worker, event->time, &step, err)) != 0)
        return rc;
    if (step != nullptr) {
        record.step_index = step->index;
        record.step_number = step->number;
    }
    return external_sorter_add(&pass->join.launches, &record, err);
}

static int link_work(void *context, const void *work_row, const void *launch_row, struct error *err)
{
    struct record_links *links = context;
    const struct correlated_record *work = work_row, *launch = launch_row;
    if (launch == nullptr)
        return 0;
    struct trailing_step *step = find_trailing_step(links, launch->step_index);
    if (step != nullptr)
        step->has_work = true;
    return external_sorter_add(&links->work_links,
                               &(struct work_link){work->id, {launch->step_number, (int64_t)launch->id}}, err);
}

int record_links_init(struct record_links *links, const struct event_iterator *iterator, struct trace_filter *filter,
                      const struct rank *rank, struct error *err)
{
    struct block_store *store = &filter->trace->blocks;
    *links = (struct record_links){.detector = {.iterator = iterator},
                                   .work_links = EXTERNAL_SORTER(store, struct work_link, 1)};
    if (!trace_filter_may_contain(filter, CONTENT_STEPS))
        return 0;
    struct link_pass pass = {links, .detector = {.iterator = &pass.iterator},
                             .join = LAUNCH_JOIN(store, struct correlated_record, struct correlated_record)};
    struct event event;
    int rc = event_iterator_open_for_records(&pass.iterator, filter, rank, err);
    pass.iterator.reads_all = true;
    for (uint64_t id = 0;
         rc == 0 && (rc = event_iterator_next(&pass.iterator, &event, err)) == 0 && !pass.iterator.ended;
         id += event_begins_record(&event))
        rc = add_event(&pass, &event, id, err);
    event_iterator_close(&pass.iterator);
    step_detector_free(&pass.detector);
    rc = rc != 0 ? rc : launch_join_run(&pass.join, link_work, links, err);
    launch_join_free(&pass.join);
    return rc != 0 ? rc : external_sorter_finish(&links->work_links, err);
}

void record_links_free(struct record_links *links)
{
    step_detector_free(&links->detector);
    external_sorter_free(&links->work_links);
    free(links->trailing_steps.items);
}

int record_links_find_work(struct record_links *links, int64_t id, struct record_link *link, struct error *err)
{
    const struct work_link *work = external_sorter_peek(&links->work_links);
    if (work == nullptr || work->id != (uint64_t)id)
        return 0;
    *link = work->link;
    return external_sorter_pop(&links->work_links, err);
}

int record_links_find_step(struct record_links *links, uint32_t worker, int64_t time, int64_t *step, struct error *err)
{
    struct detected_step *open = nullptr;
    int rc = links->detector.step_count > 0 ? step_detector_find(&links->detector, worker, time, &open, err) : 0;
    const struct trailing_step *trailing = open != nullptr ? find_trailing_step(links, open->index) : nullptr;
    *step = open != nullptr && (trailing == nullptr || trailing->has_work) ? open->number : ABSENT;
    return rc;
}
