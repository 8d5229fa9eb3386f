#include "analysis/rank/rank_pass.h"

#include "analysis/rank/capture_gaps.h"
#include "analysis/rank/communication_calls.h"
#include "analysis/rank/profile_builder.h"
#include "analysis/rank/time_index.h"
#include "analysis/rank/worker_attributions.h"

#include <stdlib.h>

constexpr uint64_t EVENTS_PER_CHECK = 1024;

struct builders {
    struct table_writer writers[PART_TIME_INDEX];
    struct span_row span;
    int64_t earliest;
    struct profile_builder profile;
    struct worker_attributions steps;
    struct communication_calls calls;
    struct capture_gaps gaps;
    struct time_index time_index;
    ARRAY(struct message_row) messages;
    ARRAY(struct file_io_row) file_io;
    struct id_map message_indexes, file_io_indexes;
};

/* This and the next two give false when out of memory. */
static bool add_message(struct builders *builders, const struct event *event)
{
    uint32_t index = id_map_get(&builders->message_indexes, (uint64_t)event->peer);
    if (index == ID_MISSING) {
        index = (uint32_t)builders->messages.count;
        if (array_push(&builders->messages) == nullptr ||
            !id_map_put(&builders->message_indexes, (uint64_t)event->peer, index))
            return false;
    }
    struct message_row *row = &builders->messages.items[index];
    row->receiver = event->peer;
    row->count++;
    row->bytes += event->bytes != ABSENT ? (uint64_t)event->bytes : 0;
    return true;
}

/* An operation with two phases counts at its end. */
static bool add_file_io(struct builders *builders, const struct event *event)
{
    const struct open_operation *begin = event->begin;
    const struct symbol *operation = event->symbol == nullptr && begin != nullptr ? begin->symbol : event->symbol;
    if (event->phase == PHASE_BEGIN || operation == nullptr)
        return true;
    const struct symbol *path =
        event->io.file != nullptr ? event->io.file : symbols_intern(builders->writers->storage.symbols, "", "");
    if (path == nullptr)
        return false;
    int64_t duration = begin != nullptr ? (int64_t)(event->timestamp - begin->timestamp) : event->duration;
    struct file_io_row row = {path->id,
                              operation->id,
                              1,
                              (uint64_t)MAX(duration, 0),
                              event->bytes != ABSENT ? MAX(event->bytes, 0) : ABSENT,
                              .is_call = event->io.is_call};
    uint64_t id = id_pair(path->id, operation->id);
    uint32_t index = id_map_get(&builders->file_io_indexes, id);
    if (index != ID_MISSING) {
        file_io_row_add(&builders->file_io.items[index], &row);
        return true;
    }
    index = (uint32_t)builders->file_io.count;
    if (array_push(&builders->file_io) == nullptr)
        return false;
    builders->file_io.items[index] = row;
    return id_map_put(&builders->file_io_indexes, id, index);
}

static inline bool add_event(struct builders *builders, const struct event *event)
{
    builders->span.span.event_count += event->is_shown;
    if (!profile_builder_add(&builders->profile, event) || !communication_calls_add(&builders->calls, event))
        return false;
    switch (event->kind) {
    case TRACEMOUNT_SEND:
        return !event->is_shown || event->channel == 0 || add_message(builders, event);
    case TRACEMOUNT_IO:
        return !event->is_shown || add_file_io(builders, event);
    default:
        return true;
    }
}

static int read_events(struct rank_pass *pass, struct builders *builders, struct error *err)
{
    struct event_iterator *iterator = pass->iterator;
    struct event event;
    bool may_have_steps = trace_filter_may_have_steps(iterator->filter);
    int64_t earliest = iterator->stacks.all.count > 0 ? iterator->latest : INT64_MAX, first = earliest,
            latest = earliest;
    int rc = profile_builder_start(&builders->profile) ? 0 : error_no_memory(err);
    for (uint64_t count = 1; rc == 0 && (rc = event_iterator_next(iterator, &event, err)) == 0 && !iterator->ended;
         count++) {
        earliest = MIN(earliest, event.time);
        first = count <= ORIGIN_EVENT_COUNT ? earliest : first;
        if ((event.cycle != builders->gaps.cycle && event.kind != TRACEMOUNT_LEAVE &&
             !capture_gaps_switch_cycle(&builders->gaps, &builders->profile, &event, latest)) ||
            !add_event(builders, &event))
            return error_no_memory(err);
        latest = iterator->latest;
        if (may_have_steps)
            rc = worker_attributions_add(&builders->steps, &event, err);
        if (count % EVENTS_PER_CHECK != 0)
            continue;
        if (builders->writers[PART_DETAIL].rc != 0 || builders->writers[PART_COMMUNICATION].rc != 0)
            break; /* table_writer_finish() gives that failure */
        if (pass->report_progress != nullptr)
            pass->report_progress(pass->context, event_iterator_get_consumed(iterator));
        if (pass->time_index_allowance > 0)
            time_index_offer(&builders->time_index, iterator);
    }
    struct rank_span *span = &builders->span.span;
    builders->earliest = earliest;
    span->has_events = iterator->stacks.all.count > 0;
    span->has_tracks =
        span->has_events && event_iterator_describe_thread(iterator, iterator->stacks.all.items->thread).is_track;
    if (iterator->format->describe_job != nullptr)
        builders->span.job = iterator->format->describe_job(iterator->reader);
    span->first = iterator->origin + (uint64_t)(iterator->reader->unordered ? earliest : first);
    span->earliest = iterator->origin + (uint64_t)earliest;
    span->latest = iterator->origin + (uint64_t)event_iterator_get_end_time(iterator);
    return rc;
}

static int finish_tables(struct rank_pass *pass, struct builders *builders, struct error *err)
{
    struct table_writer *stats = &builders->writers[PART_STATS];
    if (!profile_builder_finish(&builders->profile, builders->earliest, stats))
        return error_no_memory(err);
    ARRAY_EACH(gap, &builders->gaps.all)
        table_append(stats, &GAP_SCHEMA, gap);
    ARRAY_EACH(row, &builders->messages)
        table_append(stats, &MESSAGE_SCHEMA, row);
    ARRAY_EACH(row, &builders->file_io)
        table_append(stats, &FILE_IO_SCHEMA, row);
    struct buffer packed = {0};
    time_index_pack(&builders->time_index, pass->iterator, pass->time_index_allowance, &packed);
    int rc = block_list_append(stats->storage.store, &pass->parts[PART_TIME_INDEX], &packed, 0, err);
    buffer_free(&packed);
    return rc != 0 ? rc : worker_attributions_finish(&builders->steps, builders->earliest, &builders->span, err);
}

static void free_builders(struct builders *builders)
{
    profile_builder_free(&builders->profile);
    worker_attributions_free(&builders->steps);
    capture_gaps_free(&builders->gaps);
    communication_calls_free(&builders->calls);
    buffer_free(&builders->time_index.packed);
    free(builders->messages.items);
    free(builders->file_io.items);
    id_map_free(&builders->message_indexes);
    id_map_free(&builders->file_io_indexes);
}

int rank_pass_run(struct rank_pass *pass, int open_rc, struct error *err)
{
    struct trace *trace = pass->iterator->filter->trace;
    struct builders builders = {.profile = {pass->iterator, .detail = &builders.writers[PART_DETAIL]},
                                .steps = {pass->iterator, &builders.writers[PART_STATS],
                                          .communication = &builders.writers[PART_COMMUNICATION]},
                                .calls = {pass->iterator, .writer = &builders.writers[PART_COMMUNICATION]}};
    struct table_writer *writers = builders.writers;
    for (size_t part = 0; part < COUNT_OF(builders.writers); part++) {
        writers[part].storage = (struct table_storage){&trace->blocks, &trace->symbols};
        writers[part].blocks = &pass->parts[part];
    }
    struct error damage;
    int rc = open_rc != 0 ? open_rc : read_events(pass, &builders, err);
    if (rc == ERROR_DAMAGE) {
        damage = *err;
        builders.span.damage = damage.text;
        rc = 0;
    }
    if (rc == 0 && open_rc == 0)
        rc = finish_tables(pass, &builders, err);
    free_builders(&builders);
    rc = table_writer_finish(&writers[PART_DETAIL], rc, err);
    rc = table_writer_finish(&writers[PART_COMMUNICATION], rc, err);
    builders.span.span.has_communication = pass->parts[PART_COMMUNICATION].blocks.count > 0;
    table_append(&writers[PART_STATS], &SPAN_SCHEMA, &builders.span);
    return table_writer_finish(&writers[PART_STATS], rc, err);
}
