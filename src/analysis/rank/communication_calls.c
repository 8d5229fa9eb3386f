#include "analysis/rank/communication_calls.h"

#include <stdio.h>
#include <stdlib.h>

constexpr size_t MAX_PENDING_MESSAGES = 1 << 15;
constexpr uint64_t MIN_PROMPT_DURATION = MILLISECOND;

struct pending_message {
    struct message_call_row row;
    uint32_t thread, depth; /* of its call */
    uint64_t bytes;
};

struct communicator {
    uint32_t name; /* 0 if its calls are not to be matched */
    int64_t size;
};

/* nullptr when out of memory. */
static struct communicator *find_communicator(struct communication_calls *calls, uint32_t id)
{
    const struct event_iterator *iterator = calls->iterator;
    uint32_t index = id_map_get(&calls->communicator_indexes, id);
    if (index != ID_MISSING)
        return &calls->communicators.items[index];
    struct communicator *communicator = array_push(&calls->communicators);
    if (communicator == nullptr ||
        !id_map_put(&calls->communicator_indexes, id, (uint32_t)calls->communicators.count - 1))
        return nullptr;
    struct communicator_description description = iterator->format->describe_communicator(iterator->reader, id);
    if (description.size == 1 || description.is_inter)
        return communicator;
    /* Names need not be unique. */
    char name[256];
    if (description.name[0] != '\0')
        snprintf(name, sizeof name, "%.200s (%" PRIu32 ")", description.name, id);
    else
        snprintf(name, sizeof name, "%" PRIu32, id);
    const struct symbol *symbol = symbols_intern(calls->writer->storage.symbols, name, "");
    if (symbol == nullptr)
        return nullptr;
    *communicator = (struct communicator){symbol->id, .size = description.size > 0 ? description.size : ABSENT};
    return communicator;
}

static void end_blocking_call(struct communication_calls *calls, uint64_t end)
{
    calls->open_call.duration = (uint64_t)MAX((int64_t)(end - calls->open_call.start), 0);
    if ((int64_t)(end - calls->iterator->origin) <= calls->iterator->filter->to)
        table_append(calls->writer, &COLLECTIVE_CALL_SCHEMA, &calls->open_call);
    calls->open_call.group = 0;
}

/* The innermost call of the event's thread, if that communicates. */
static const struct call *get_communication_call(const struct event *event)
{
    size_t depth = event->call_stack->calls.count;
    const struct call *call = depth > 0 ? &event->call_stack->calls.items[depth - 1] : nullptr;
    return call != nullptr && classify_activity(call->symbol, ACTIVITY_COMPUTE) == ACTIVITY_COMMUNICATION ? call
                                                                                                          : nullptr;
}

static bool add_blocking_call(struct communication_calls *calls, const struct event *event)
{
    const struct event_iterator *iterator = calls->iterator;
    const struct communicator *communicator = find_communicator(calls, event->collective.communicator);
    uint64_t start = event->begin != nullptr ? event->begin->timestamp : event->timestamp;
    if (communicator == nullptr || communicator->name == 0 ||
        (int64_t)(start - iterator->origin) < iterator->filter->from)
        return communicator != nullptr;
    const struct call *call = get_communication_call(event);
    calls->open_call = (struct collective_call_row){
        .group = communicator->name,
        .operation = event->symbol->id,
        .function = call != nullptr ? call->symbol->id : event->symbol->id,
        .kind = COLLECTIVE_BLOCKING,
        .start = start,
        .bytes = event->bytes,
        .received_bytes = ABSENT,
        .group_size = communicator->size,
        .sequence = id_map_get(&iterator->matcher.collectives, event->collective.communicator) - 1,
        .root = event->peer,
        .overlap = event->collective.overlap};
    calls->open_pair_id = event->pair_id;
    if (event->phase != PHASE_BEGIN)
        end_blocking_call(calls, event->timestamp + (uint64_t)MAX(event->duration, 0));
    return true;
}

/* The event follows the enter of its kernel or range. */
static bool add_queued_call(struct communication_calls *calls, const struct event *event)
{
    enum collective_pattern pattern = classify_collective(event->symbol);
    size_t depth = event->call_stack->calls.count;
    uint32_t function = (depth > 0 ? event->call_stack->calls.items[depth - 1].symbol : event->symbol)->id;
    uint32_t worker = event_iterator_describe_thread(calls->iterator, event->thread).worker;
    if (pattern == PATTERN_SEND || pattern == PATTERN_RECEIVE || pattern == PATTERN_SEND_OR_RECEIVE) {
        /* A kernel that may be either kind has no peer to be matched with. */
        table_append(calls->writer, &MESSAGE_CALL_SCHEMA,
                     &(struct message_call_row){
                         pattern == PATTERN_SEND ? ROLE_QUEUED_SEND : ROLE_QUEUED_RECEIVE, MESSAGE_IS_FIRST, function,
                         worker, .peer = pattern != PATTERN_SEND_OR_RECEIVE ? event->collective.peer : ABSENT,
                         .start = event->timestamp, .duration = (uint64_t)event->duration});
        return true;
    }
    const struct symbol *group = event->collective.group != nullptr
                                     ? event->collective.group
                                     : symbols_intern(calls->writer->storage.symbols, "", "");
    if (group != nullptr)
        table_append(calls->writer, &COLLECTIVE_CALL_SCHEMA,
                     &(struct collective_call_row){group->id, event->symbol->id, function, worker, COLLECTIVE_QUEUED,
                                                   event->timestamp, (uint64_t)event->duration,
                                                   event->collective.members, event->bytes,
                                                   event->collective.received_bytes, event->collective.group_size,
                                                   event->collective.sequence, .root = event->collective.peer});
    return group != nullptr;
}

/* A message outside any communication call is an instant, at which nothing waits. */
static bool add_message(struct communication_calls *calls, const struct event *event)
{
    const struct call *call = calls->pending.count < MAX_PENDING_MESSAGES ? get_communication_call(event) : nullptr;
    struct message_call_row row = {event->kind == TRACEMOUNT_SEND ? ROLE_SEND : ROLE_RECEIVE,
                                   event->bytes >= LARGE_MESSAGE_SIZE ? MESSAGE_IS_LARGE : 0,
                                   .number = event->message_number,
                                   .channel = event->channel,
                                   .peer = event->peer,
                                   .start = event->timestamp};
    if (call == nullptr) {
        table_append(calls->writer, &MESSAGE_CALL_SCHEMA, &row);
        return true;
    }
    enum collective_pattern pattern = classify_collective(call->symbol);
    row.flags |= pattern == PATTERN_SEND || pattern == PATTERN_RECEIVE || pattern == PATTERN_SEND_OR_RECEIVE
                     ? MESSAGE_BLOCKS
                     : 0;
    row.function = call->symbol->id;
    row.start = calls->iterator->origin + (uint64_t)call->since;
    if (calls->pending.count < calls->pending.capacity)
        calls->pending.count++;
    else if (array_push(&calls->pending) == nullptr)
        return false;
    calls->pending.items[calls->pending.count - 1] = (struct pending_message){
        row, event->thread, (uint32_t)event->call_stack->calls.count, (uint64_t)MAX(event->bytes, 0)};
    return true;
}

static bool is_in_call(const struct pending_message *message, const struct event *leave)
{
    return message->thread == leave->thread && message->depth > leave->unchanged_depth;
}

static void end_call(struct communication_calls *calls, const struct event *leave)
{
    uint64_t end = calls->iterator->origin + (uint64_t)leave->call_stack->now;
    size_t message_count = 0, written_count = 0, kept_count = 0;
    ARRAY_EACH(message, &calls->pending)
        message_count += is_in_call(message, leave);
    ARRAY_EACH(message, &calls->pending) {
        if (!is_in_call(message, leave)) {
            calls->pending.items[kept_count++] = *message;
            continue;
        }
        message->row.duration = end - message->row.start;
        if (written_count++ == 0)
            message->row.flags |= MESSAGE_IS_FIRST;
        /* The transfer takes at most a nanosecond a byte. */
        if (message_count == 1 && message->row.duration >= MIN_PROMPT_DURATION + message->bytes &&
            (message->row.flags & MESSAGE_BLOCKS))
            message->row.flags |= MESSAGE_IS_PROMPT;
        table_append(calls->writer, &MESSAGE_CALL_SCHEMA, &message->row);
    }
    calls->pending.count = kept_count;
    if (message_count == 0 && leave->is_shown && classify_collective(leave->symbol) == PATTERN_COMPLETION)
        table_append(calls->writer, &MESSAGE_CALL_SCHEMA,
                     &(struct message_call_row){ROLE_COMPLETION, MESSAGE_IS_FIRST, leave->symbol->id, .peer = ABSENT,
                                                .start = end - (uint64_t)leave->duration,
                                                .duration = (uint64_t)leave->duration});
}

bool communication_calls_add_event(struct communication_calls *calls, const struct event *event)
{
    if (event->kind == TRACEMOUNT_LEAVE)
        end_call(calls, event);
    else if (event->channel != 0)
        return !event->is_shown || add_message(calls, event);
    else if (event->collective.kind != COLLECTIVE_UNMATCHED)
        return event->collective.kind == COLLECTIVE_BLOCKING ? add_blocking_call(calls, event)
                                                             : add_queued_call(calls, event);
    else if (calls->open_call.group != 0 && event->phase == PHASE_END && event->pair_id == calls->open_pair_id)
        end_blocking_call(calls, event->timestamp);
    return true;
}

void communication_calls_free(struct communication_calls *calls)
{
    free(calls->communicators.items);
    free(calls->pending.items);
    id_map_free(&calls->communicator_indexes);
}
