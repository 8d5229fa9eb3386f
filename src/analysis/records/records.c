#include "analysis/records/records.h"

#include "event/activity.h"

struct open_call {
    int64_t id, parent_id, depth;
    int64_t end; /* INT64_MAX if it is not known yet */
    int64_t peer, bytes;
    uint64_t self_time;
    struct record_link link;
    size_t annotation_length;
    size_t work_depth; /* on a GPU stream: of the innermost device work at or around it, from 1; or 0 */
    bool is_stream_work;
};

struct record_thread {
    ARRAY(struct open_call) calls; /* as in the iterator's stack */
    struct buffer annotations;     /* of those calls */
    uint32_t worker;
    bool is_gpu, is_stream;
};

struct record_builder {
    struct event_iterator iterator;
    const struct record_visitor *visitor;
    struct record_links links;
    ARRAY(struct record_thread) threads;
    int64_t next_id;
};

static int64_t add_saturated(int64_t time, int64_t duration)
{
    int64_t end;
    return ckd_add(&end, time, duration) ? INT64_MAX : end;
}

/* Calls may overlap without nesting, so the innermost open one need not last until `end`. */
static const struct open_call *find_parent(const struct record_thread *thread, int64_t end)
{
    for (size_t depth = thread->calls.count; depth > 0; depth--)
        if (thread->calls.items[depth - 1].end >= end)
            return &thread->calls.items[depth - 1];
    return nullptr;
}

static void update_work_depths(struct record_thread *thread, size_t first)
{
    struct open_call *calls = thread->calls.items;
    for (size_t i = first; i < thread->calls.count; i++)
        calls[i].work_depth = calls[i].is_stream_work ? i + 1 : i > 0 ? calls[i - 1].work_depth : 0;
}

/* Annotations and waits on a stream take no exclusive time from device work. */
static void add_self_time(const struct record_builder *builder, struct record_thread *thread, const struct event *event)
{
    size_t depth = thread->calls.count;
    if (depth == 0)
        return;
    size_t work_depth = thread->calls.items[depth - 1].work_depth;
    thread->calls.items[(work_depth > 0 ? work_depth : depth) - 1].self_time +=
        trace_filter_get_overlap(builder->iterator.filter, event->interval_start, event->call_stack->now);
}

/* On a GPU, an event that is no call has the step of the work that it describes. */
static int find_link(struct record_builder *builder, const struct record_thread *thread, const struct open_call *parent,
                     const struct event *event, struct record_link *link, struct error *err)
{
    *link = (struct record_link){ABSENT, ABSENT};
    if (event->kind == TRACEMOUNT_ENTER && event->call.work != WORK_NONE)
        return record_links_find_work(&builder->links, builder->next_id, link, err);
    if (!thread->is_gpu)
        return record_links_find_step(&builder->links, thread->worker, event->time, &link->step, err);
    if (event->kind != TRACEMOUNT_ENTER && parent != nullptr)
        link->step = parent->link.step;
    return 0;
}

static int begin_call(struct record_builder *builder, struct record_thread *thread, const struct event *event,
                      struct error *err)
{
    int64_t end = event->call.duration != ABSENT ? add_saturated(event->time, event->call.duration) : INT64_MAX;
    const struct open_call *parent = find_parent(thread, event->call.duration != ABSENT ? end : event->time);
    struct open_call call = {builder->next_id,
                             parent != nullptr ? parent->id : ABSENT,
                             parent != nullptr ? parent->depth + 1 : 0,
                             end,
                             event->peer,
                             event->bytes,
                             .is_stream_work = thread->is_stream && event->call.work != WORK_NONE};
    const struct trace_filter *filter = builder->iterator.filter;
    size_t start = thread->annotations.length;
    int rc = find_link(builder, thread, parent, event, &call.link, err);
    if (rc == 0 && event->time <= filter->to && end >= filter->from)
        rc = builder->visitor->annotate(&thread->annotations, &builder->iterator, event, err);
    if (rc != 0)
        return rc;
    call.annotation_length = thread->annotations.length - start;
    add_self_time(builder, thread, event);
    if (thread->calls.count < thread->calls.capacity)
        thread->calls.count++;
    else if (array_push(&thread->calls) == nullptr)
        return error_no_memory(err);
    thread->calls.items[thread->calls.count - 1] = call;
    update_work_depths(thread, thread->calls.count - 1);
    builder->next_id++;
    return thread->annotations.failed ? error_no_memory(err) : 0;
}

/* Cuts the record to the window, and visits it unless it lies outside. */
static int visit_interval(struct record_builder *builder, struct record *record, int64_t start, int64_t end,
                          struct error *err)
{
    const struct trace_filter *filter = builder->iterator.filter;
    record->start = MAX(start, filter->from);
    record->duration = record->duration != ABSENT ? (int64_t)trace_filter_get_overlap(filter, start, end) : ABSENT;
    return start <= filter->to && end >= filter->from
               ? builder->visitor->visit(builder->visitor->context, &builder->iterator, record, err)
               : 0;
}

static int end_call(struct record_builder *builder, struct record_thread *thread, const struct event *event,
                    struct error *err)
{
    add_self_time(builder, thread, event);
    size_t index = event->unchanged_depth, inner_length = 0;
    const struct open_call *call = &thread->calls.items[index];
    for (size_t i = index + 1; i < thread->calls.count; i++)
        inner_length += thread->calls.items[i].annotation_length;
    size_t length = call->annotation_length;
    uint8_t *annotation =
        length > 0 ? thread->annotations.data + thread->annotations.length - inner_length - length : nullptr;
    struct record record = {call->id,
                            call->parent_id,
                            call->depth,
                            .self_time = (int64_t)call->self_time,
                            .peer = call->peer,
                            .bytes = call->bytes,
                            .link = call->link,
                            .symbol = event->symbol,
                            .event = event,
                            .annotation = {.next = annotation, .left = length},
                            .thread_index = (uint32_t)(thread - builder->threads.items),
                            .kind = TRACEMOUNT_ENTER};
    int64_t end = event->call_stack->now;
    int rc = visit_interval(builder, &record, (int64_t)((uint64_t)end - (uint64_t)event->duration), end, err);
    if (length > 0 && inner_length > 0)
        memmove(annotation, annotation + length, inner_length);
    thread->annotations.length -= length;
    if (index + 1 == thread->calls.count)
        thread->calls.count--;
    else
        array_remove(&thread->calls, index);
    update_work_depths(thread, index);
    return rc;
}

/* As in the profile, the end of a long CPU sample is a record of its own. */
static int visit_sample(struct record_builder *builder, const struct record_thread *thread, struct record *record,
                        struct error *err)
{
    const struct trace_filter *filter = builder->iterator.filter;
    const struct event *event = record->event;
    int64_t start = event->interval_start, end = event->call_stack->now;
    int64_t sampled_end = thread->is_gpu ? end : MIN(end, add_saturated(start, MAX_CPU_SAMPLE));
    record->self_time = (int64_t)trace_filter_get_overlap(filter, start, sampled_end);
    int rc = event->is_shown || record->self_time > 0 ? visit_interval(builder, record, event->time, end, err) : 0;
    if (rc != 0 || sampled_end == end)
        return rc;
    record->id = builder->next_id++;
    record->kind = TRACEMOUNT_OTHER;
    record->annotation = (struct unpacker){};
    record->self_time = (int64_t)trace_filter_get_overlap(filter, sampled_end, end);
    if ((record->symbol = symbols_intern(&filter->trace->symbols, UNSAMPLED_NAME, "")) == nullptr)
        return error_no_memory(err);
    return visit_interval(builder, record, sampled_end, end, err);
}

static int add_single_event(struct record_builder *builder, struct record_thread *thread, const struct event *event,
                            struct error *err)
{
    const struct open_call *parent = thread->calls.count > 0 ? &thread->calls.items[thread->calls.count - 1] : nullptr;
    struct record record = {builder->next_id++,
                            parent != nullptr ? parent->id : ABSENT,
                            parent != nullptr ? parent->depth + 1 : 0,
                            event->time,
                            event->duration,
                            ABSENT,
                            event->peer,
                            event->bytes,
                            .symbol = event->symbol,
                            .event = event,
                            .thread_index = (uint32_t)(thread - builder->threads.items),
                            .kind = event->kind};
    bool is_sample = event->kind == TRACEMOUNT_SAMPLE;
    if (!event->is_shown && !(is_sample && event->call_stack->now >= builder->iterator.filter->from))
        return is_sample ? visit_sample(builder, thread, &record, err) : 0;
    struct buffer *annotations = &thread->annotations;
    size_t start = annotations->length;
    int rc = find_link(builder, thread, parent, event, &record.link, err);
    if (rc != 0 || (rc = builder->visitor->annotate(annotations, &builder->iterator, event, err)) != 0)
        return rc;
    if (annotations->failed)
        return error_no_memory(err);
    if (annotations->length > start)
        record.annotation = (struct unpacker){.next = annotations->data + start, .left = annotations->length - start};
    annotations->length = start;
    return is_sample ? visit_sample(builder, thread, &record, err)
                     : builder->visitor->visit(builder->visitor->context, &builder->iterator, &record, err);
}

static int add_event(struct record_builder *builder, const struct event *event, struct error *err)
{
    size_t index = (size_t)(event->call_stack - builder->iterator.stacks.all.items);
    if (index == builder->threads.count) {
        struct thread_description description = event_iterator_describe_thread(&builder->iterator, event->thread);
        struct record_thread *added = array_push(&builder->threads);
        if (added == nullptr)
            return error_no_memory(err);
        added->worker = description.worker;
        added->is_gpu = description.is_gpu;
        added->is_stream = description.is_gpu && description.is_track;
    }
    struct record_thread *thread = &builder->threads.items[index];
    int rc = record_links_add(&builder->links, event, err);
    if (rc != 0)
        return rc;
    if (!event_begins_record(event))
        return end_call(builder, thread, event, err);
    return event->kind == TRACEMOUNT_ENTER ? begin_call(builder, thread, event, err)
                                           : add_single_event(builder, thread, event, err);
}

int records_visit(struct trace_filter *filter, const struct rank *rank, const struct record_visitor *visitor,
                  struct error *err)
{
    struct record_builder builder = {.visitor = visitor};
    struct event event;
    int rc = record_links_init(&builder.links, &builder.iterator, filter, rank, err);
    if (rc == 0)
        rc = event_iterator_open_for_records(&builder.iterator, filter, rank, err);
    while (rc == 0 && (rc = event_iterator_next(&builder.iterator, &event, err)) == 0 && !builder.iterator.ended)
        rc = add_event(&builder, &event, err);
    event_iterator_close(&builder.iterator);
    record_links_free(&builder.links);
    ARRAY_EACH(thread, &builder.threads) {
        free(thread->calls.items);
        buffer_free(&thread->annotations);
    }
    free(builder.threads.items);
    return rc;
}
