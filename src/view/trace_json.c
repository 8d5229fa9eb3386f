/* One rank's piece of merged/trace.json. The ranks follow one another, since viewers sort for themselves. */
#include "analysis/rank/event_iterator.h"
#include "event/event_row.h"
#include "view/internal.h"
#include "view/json/track_layout.h"

#include <stdlib.h>

/* Any rank may have no events, so the one with no comma before it is not a rank's. */
#define OPENING                                                                                                        \
    "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"                                                                  \
    "{\"ph\":\"M\",\"pid\":0,\"tid\":0,\"name\":\"merged_by\",\"args\":{\"name\":\"tracemount\"}}"
#define CLOSING "\n]}\n"

/* A drawn stack's `running_since` says where its thread is. */
enum {
    UNNAMED,
    BEFORE_WINDOW,
    IN_WINDOW,
    AFTER_WINDOW
};

struct chrome {
    struct producer producer;
    struct views *views;
    size_t position;
    const struct rank *rank; /* at that position */
    bool has_start;
    bool has_originals;             /* its events have arguments, and state their own flows */
    struct track_layout layout;     /* for those */
    struct chrome_track track;      /* of the latest thread */
    struct event_iterator iterator; /* has no reader if no rank is selected */
    struct call_stacks drawn;       /* the slices that are open, or would be within the window */
    ARRAY(const struct symbol *) path;
    size_t path_start;
};

static struct chrome *chrome_of(const struct producer *producer)
{
    return CONTAINER_OF(producer, struct chrome, producer);
}

/* Valid until the next call. */
static inline const struct chrome_track *track_of(struct chrome *chrome, size_t thread_position)
{
    const struct ranks *ranks = trace_recorded_ranks(chrome->views->trace);
    const struct rank *rank = chrome->rank;
    uint64_t file = (uint64_t)(rank - ranks->all.items), thread = thread_position * ranks->all.count + file + 1;
    if (chrome->track.thread != thread)
        chrome_track_init(&chrome->track, rank_is_numbered(rank) ? (uint64_t)rank->rank + 1 : COUNT_LIMIT + file,
                          thread);
    return &chrome->track;
}

/* Slices that cross an edge of the window start or end there. */
static void cross_edges(const struct views *views, struct buffer *out, const struct chrome_track *track,
                        struct call_stack *drawn, int64_t time)
{
    if (drawn->running_since == BEFORE_WINDOW && time >= views->filter.from) {
        for (size_t i = 0; i < drawn->calls.count; i++)
            chrome_begin(out, track, views->filter.from, drawn->calls.items[i].symbol, nullptr);
        drawn->running_since = IN_WINDOW;
    }
    if (drawn->running_since == IN_WINDOW && time > views->filter.to) {
        for (size_t i = 0; i < drawn->calls.count; i++)
            chrome_end(out, track, views->filter.to, nullptr);
        drawn->running_since = AFTER_WINDOW;
    }
}

/* Fills `path`, from `path_start` on, with the calls that are to be open below the first *kept of those drawn. */
static bool plan_slices(struct chrome *chrome, const struct event *event, const struct call_stack *drawn, size_t *kept)
{
    const struct frame *frame = event->duration != ABSENT ? event->stack : nullptr;
    bool sampled = event->kind == TRACEMOUNT_SAMPLE;
    *kept = sampled ? 0 : event->unchanged_depth;
    size_t length = !sampled ? event->call_stack->calls.count - *kept : frame != nullptr ? frame->depth : 0;
    while (chrome->path.count < length)
        if (array_push(&chrome->path) == nullptr)
            return false;
    chrome->path.count = length;
    for (size_t i = 0; !sampled && i < length; i++)
        chrome->path.items[i] = event->call_stack->calls.items[*kept + i].symbol;
    for (; frame != nullptr; frame = frame->parent)
        chrome->path.items[frame->depth - 1] = frame->symbol;
    while (sampled && *kept < MIN(length, drawn->calls.count) &&
           drawn->calls.items[*kept].symbol == chrome->path.items[*kept])
        ++*kept;
    chrome->path_start = sampled ? *kept : 0;
    return true;
}

static int draw_slices(struct chrome *chrome, struct buffer *out, const struct chrome_track *track,
                       const struct event *event, struct call_stack *drawn, struct error *err)
{
    bool visible = drawn->running_since == IN_WINDOW;
    size_t kept;
    int rc = plan_slices(chrome, event, drawn, &kept) ? 0 : error_no_memory(err);
    for (; rc == 0 && drawn->calls.count > kept; drawn->calls.count--)
        if (visible)
            chrome_end(out, track, drawn->now,
                       event->kind == TRACEMOUNT_LEAVE && drawn->calls.count == kept + 1 ? event : nullptr);
    for (size_t i = chrome->path_start; rc == 0 && i < chrome->path.count; i++) {
        if (visible)
            chrome_begin(out, track, drawn->now, chrome->path.items[i],
                         event->kind == TRACEMOUNT_ENTER ? event : nullptr);
        rc = call_stack_push(drawn, (struct call){.symbol = chrome->path.items[i]}, chrome->iterator.reader->name, err);
    }
    return rc;
}

/* A thread is named when it is first met. */
static inline int find_thread(struct chrome *chrome, struct buffer *out, uint32_t thread, struct call_stack **drawn,
                              struct error *err)
{
    const struct event_reader *reader = chrome->iterator.reader;
    int rc = call_stacks_find(&chrome->drawn, thread, reader->name, drawn, err);
    if (rc == 0 && (*drawn)->running_since == UNNAMED) {
        chrome_name_thread(out, track_of(chrome, chrome->drawn.latest), reader->rank, thread);
        (*drawn)->running_since = BEFORE_WINDOW;
    }
    return rc;
}

/* Takes up the threads and calls of an iterator that starts just before the window. A sampled stack is not among them,
 * and need not be: another sample replaces it before the window begins. */
static int catch_up(struct chrome *chrome, struct buffer *out, struct error *err)
{
    ARRAY_EACH(stack, &chrome->iterator.stacks.all) {
        struct call_stack *drawn;
        int rc = find_thread(chrome, out, stack->thread, &drawn, err);
        for (size_t i = 0; rc == 0 && i < stack->calls.count; i++)
            rc = call_stack_push(drawn, (struct call){.symbol = stack->calls.items[i].symbol},
                                 chrome->iterator.reader->name, err);
        if (rc != 0)
            return rc;
    }
    return 0;
}

static int draw_step(struct chrome *chrome, struct buffer *out, const struct event *event, struct error *err)
{
    const struct event_reader *reader = chrome->iterator.reader;
    struct call_stack *drawn;
    int rc = find_thread(chrome, out, event->thread, &drawn, err);
    if (rc != 0)
        return rc;
    const struct chrome_track *track = track_of(chrome, chrome->drawn.latest);
    drawn->now = MAX(drawn->now, event->time);
    cross_edges(chrome->views, out, track, drawn, drawn->now);
    if (event->kind == TRACEMOUNT_ENTER || event->kind == TRACEMOUNT_LEAVE || event->kind == TRACEMOUNT_SAMPLE)
        return draw_slices(chrome, out, track, event, drawn, err);
    if (event->is_shown && (event->kind == TRACEMOUNT_SEND || event->kind == TRACEMOUNT_RECV))
        chrome_message(out, track, event->time, event, arrows_identify(&chrome->views->merged.arrows, event));
    else if (event->is_shown && event->kind == TRACEMOUNT_COUNTER)
        chrome_counter(out, track, event->time, event, reader->rank->thread + event->thread);
    else if (event->is_shown)
        chrome_instant(out, track, event->time, event);
    return 0;
}

/* What crosses an edge of the window starts or ends there. A slice is an X even if the trace has a B and an E, since
 * Perfetto reorders those of equal time in a file that has any X. */
static int draw_original(struct chrome *chrome, struct buffer *out, const struct event *event, struct error *err)
{
    const struct trace_filter *filter = &chrome->views->filter;
    char phase = event->original.phase;
    int64_t start = event->time, end = event->time;
    if (phase == '\0')
        return 0;
    if (phase == 'e')
        start = (int64_t)((uint64_t)end - (uint64_t)event->original.duration);
    else if (ckd_add(&end, start, event->original.duration))
        end = INT64_MAX;
    if (phase != 'M' && (start > filter->to || end < filter->from || (start < 0 && phase_is_flow(phase))))
        return 0;
    struct event_arguments arguments;
    int rc = track_layout_place(&chrome->layout, &chrome->iterator, event, end, out, &chrome->track, err);
    if (rc != 0 || (rc = chrome->iterator.format->get_arguments(chrome->iterator.reader, &arguments, err)) != 0)
        return rc;
    int64_t time = phase == 'M' ? 0 : MIN(MAX(event->time, filter->from), filter->to);
    chrome_original(out, &chrome->track, time, (int64_t)((uint64_t)MIN(end, filter->to) - (uint64_t)time), event,
                    &arguments);
    return 0;
}

static int begin_piece(struct chrome *chrome, struct buffer *out, struct error *err)
{
    if (chrome->position == 0)
        buffer_append_string(out, OPENING);
    chrome->has_start = true;
    if (chrome->iterator.reader == nullptr || chrome->has_originals)
        return 0;
    if (!trace_filter_continues_rank(&chrome->views->filter, chrome->position))
        chrome_name_process(out, track_of(chrome, 0), chrome->iterator.reader->rank, nullptr);
    return catch_up(chrome, out, err);
}

/* A sample can last past the last record that was read, when that lies beyond the window. */
static void end_piece(struct chrome *chrome, struct buffer *out)
{
    for (size_t i = 0; i < chrome->drawn.all.count; i++) {
        struct call_stack *drawn = &chrome->drawn.all.items[i];
        for (; drawn->running_since == IN_WINDOW && drawn->calls.count > 0; drawn->calls.count--)
            chrome_end(out, track_of(chrome, i), drawn->now, nullptr);
    }
    if (chrome->position + 1 >= trace_filter_count_files(&chrome->views->filter))
        buffer_append_string(out, CLOSING);
}

static int chrome_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct chrome *chrome = chrome_of(producer);
    size_t full = out->length + want;
    buffer_room(out, want + KIB);
    struct event event;
    int rc = chrome->has_start ? 0 : begin_piece(chrome, out, err);
    while (rc == 0 && chrome->iterator.reader != nullptr && out->length < full && !out->failed &&
           (rc = event_iterator_next(&chrome->iterator, &event, err)) == 0 && !chrome->iterator.ended)
        rc = chrome->has_originals ? draw_original(chrome, out, &event, err) : draw_step(chrome, out, &event, err);
    if ((producer->ended = rc == 0 && (chrome->iterator.reader == nullptr || chrome->iterator.ended)))
        end_piece(chrome, out);
    return rc;
}

static void chrome_save(struct producer *producer, struct checkpoint *checkpoint)
{
    const struct chrome *chrome = chrome_of(producer);
    struct buffer *state = &checkpoint->state;
    event_iterator_save(&chrome->iterator, state);
    if (chrome->has_originals)
        track_layout_save(&chrome->layout, state);
    else
        call_stacks_save(&chrome->drawn, state);
}

static int start(struct chrome *chrome, const struct checkpoint *from, struct error *err)
{
    struct views *views = chrome->views;
    const struct rank *rank = chrome->rank = trace_filter_get_file(&views->filter, chrome->position);
    struct unpacker saved = checkpoint_unpacker(from);
    if (chrome->has_originals) {
        const struct ranks *ranks = trace_recorded_ranks(views->trace);
        track_layout_init(&chrome->layout, (size_t)(rank - ranks->all.items), ranks->all.count);
        int rc = event_iterator_open_with_arguments(&chrome->iterator, &views->filter, rank,
                                                    from != nullptr ? &saved : nullptr, err);
        return rc != 0 || from == nullptr ? rc : track_layout_restore(&chrome->layout, &chrome->iterator, &saved, err);
    }
    if (from == nullptr)
        return analysis_open_iterator(&views->analysis, &chrome->iterator, rank, true, EVENT_READ_SIZE, err);
    int rc = event_iterator_open(&chrome->iterator, &views->filter, rank, &saved, EVENT_READ_SIZE, err);
    return rc != 0 ? rc : call_stacks_restore(&chrome->drawn, &saved, &views->trace->symbols, 0, err);
}

static size_t chrome_footprint(const struct producer *producer)
{
    const struct chrome *chrome = chrome_of(producer);
    return sizeof *chrome + event_iterator_get_footprint(&chrome->iterator) +
           call_stacks_get_footprint(&chrome->drawn) + track_layout_get_footprint(&chrome->layout);
}

static void chrome_close(struct producer *producer)
{
    struct chrome *chrome = chrome_of(producer);
    event_iterator_close(&chrome->iterator);
    call_stacks_free(&chrome->drawn);
    track_layout_free(&chrome->layout);
    free(chrome->path.items);
    free(chrome);
}

int chrome_open(struct views *views, size_t position, const struct checkpoint *from, struct producer **producer,
                struct error *err)
{
    static const struct producer_type type = {
        .produce = chrome_produce, .close = chrome_close, .footprint = chrome_footprint, .save = chrome_save};
    bool has_originals = views->trace->format->events->open_with_arguments != nullptr;
    int rc = has_originals ? 0 : arrows_prepare(views, err);
    if (rc != 0)
        return rc;
    struct chrome *chrome = malloc(sizeof *chrome);
    if (chrome == nullptr)
        return error_no_memory(err);
    *chrome = (struct chrome){.producer = {.type = &type, .checkpoint_size = VIEW_CHECKPOINT_SIZE},
                              .views = views,
                              .position = position,
                              .has_start = from != nullptr,
                              .has_originals = has_originals};
    rc = position < trace_filter_count_files(&views->filter) ? start(chrome, from, err) : 0;
    return producer_finish_open(&chrome->producer, rc, producer);
}
