/* Numbered messages pair off by channel and number. The rest pair off by time: a kernel that sends or receives with the
 * peer's that it overlaps, and a wait call that shows no message with the last send to its rank that began during it.
 */
#include "analysis/run/message_matcher.h"

/* Sorting by number first keeps each rank's rows nearly in order. */
struct message_end {
    uint32_t receiver, number;
    uint64_t channel_end; /* even for the send */
    int64_t start, end;   /* corrected */
    uint32_t worker : 24, flags : 8;
    uint32_t function;
};

/* A call that may wait, or the arrival of one that it may wait for. */
struct timed_call {
    uint32_t peer; /* and a bit for a call that waits for a receiver; ANY_PEER for a wait call */
    uint32_t waiter;
    uint64_t start;
    uint32_t function; /* in the key's lowest bits, since ids differ from run to run */
    uint32_t worker : 30, is_waiter : 1, is_large : 1;
    int64_t end;
};

constexpr size_t MAX_AMBIGUOUS_CHANNELS = 1 << 16;
constexpr uint32_t WAITS_FOR_RECEIVER = UINT32_C(1) << 31;
constexpr uint32_t ANY_PEER = WAITS_FOR_RECEIVER - 1;

struct matching {
    struct message_matcher *matcher;
    const struct workers_list *workers;
    struct external_sorter numbered, timed;
};

static int add_timed_call(struct matching *matching, uint32_t waiter, uint32_t peer, const struct message_end *call,
                          bool is_waiter, struct error *err)
{
    return external_sorter_add(&matching->timed,
                               &(struct timed_call){peer, waiter, sort_key_from_signed(call->start), call->function,
                                                    call->worker, is_waiter, (call->flags & MESSAGE_IS_LARGE) != 0,
                                                    call->end},
                               err);
}

static int add_call(struct matching *matching, uint32_t worker, const struct message_call_row *row, struct error *err)
{
    struct message_matcher *matcher = matching->matcher;
    int64_t start = clocks_correct(matcher->clocks, worker, row->start);
    uint32_t peer = worker_index_get(&matching->workers->by_rank, (uint64_t)row->peer);
    struct message_end call = {row->role == ROLE_SEND ? peer : worker,
                               row->number,
                               row->channel - (row->role == ROLE_SEND),
                               start,
                               (int64_t)((uint64_t)start + row->duration),
                               worker & 0xffffff,
                               row->flags,
                               row->function};
    if (row->role == ROLE_COMPLETION)
        return add_timed_call(matching, worker, ANY_PEER, &call, true, err);
    if (peer == ID_MISSING || (row->role <= ROLE_RECEIVE && row->number == 0)) {
        /* Its wait calls may wait for that rank too, and would then be matched with another's sends. */
        if (peer == ID_MISSING && row->role == ROLE_SEND)
            coincidences_exclude_worker(matcher->coincidences, worker);
        matcher->absent_peer_count += peer == ID_MISSING && row->peer != ABSENT;
        matcher->unmatched_count += peer != ID_MISSING || (row->peer == ABSENT && row->role > ROLE_RECEIVE);
        return 0;
    }
    if (row->role <= ROLE_RECEIVE)
        return external_sorter_add(&matching->numbered, &call, err);
    bool sends = row->role == ROLE_QUEUED_SEND;
    int rc = add_timed_call(matching, worker, peer | (sends ? WAITS_FOR_RECEIVER : 0), &call, true, err);
    return rc != 0 ? rc : add_timed_call(matching, peer, worker | (sends ? 0 : WAITS_FOR_RECEIVER), &call, false, err);
}

static int add_files(struct matching *matching, struct error *err)
{
    const struct analysis *analysis = matching->workers->analysis;
    int rc = 0;
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->filter); file++) {
        struct table_reader reader = analysis_read_table(analysis, file, PART_COMMUNICATION, &MESSAGE_CALL_SCHEMA);
        uint32_t only_worker = workers_list_find(matching->workers, file, 0);
        for (const struct message_call_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;) {
            uint32_t worker = row->worker == 0 ? only_worker : workers_list_find(matching->workers, file, row->worker);
            rc = worker != ID_MISSING ? add_call(matching, worker, row, err) : 0;
        }
        rc = table_reader_close(&reader, rc, err);
    }
    return rc;
}

/* How long after a call's end its peer may seem to arrive, by an error of the clocks. An offset that no rule finds can
 * exceed MAX_CLOCK_ERROR, and must not hide a wait that is a hundred times as long. */
static int64_t get_end_tolerance(int64_t start, int64_t end)
{
    uint64_t duration = (uint64_t)end - (uint64_t)start;
    return (int64_t)MAX(MIN(duration / 10, (uint64_t)MAX_CLOCK_ERROR), duration / 100);
}

static void count_matched_call(struct message_matcher *matcher, const struct message_end *call)
{
    if (call->flags & MESSAGE_IS_FIRST)
        matcher->matched_times[call->worker] += (uint64_t)call->end - (uint64_t)call->start;
}

static int add_pair(struct message_matcher *matcher, const struct message_end *send, const struct message_end *receive,
                    struct error *err)
{
    const int64_t *offsets = matcher->clocks->offsets;
    uint64_t delay = (uint64_t)receive->end - (uint64_t)send->start + (uint64_t)offsets[receive->worker] -
                     (uint64_t)offsets[send->worker];
    /* A large message's delay is mostly its transfer, but both of its calls end together. */
    bool is_large = send->flags & MESSAGE_IS_LARGE, receiver_waited = receive->flags & MESSAGE_IS_PROMPT;
    struct message_timing timing = {(int64_t)delay, (int64_t)(delay + (uint64_t)send->start - (uint64_t)send->end),
                                    receiver_waited && !is_large,
                                    ((send->flags & MESSAGE_IS_PROMPT) || (receiver_waited && is_large)) &&
                                        (send->flags & receive->flags & MESSAGE_BLOCKS)};
    if (!clocks_add_message(matcher->clocks, send->worker, receive->worker, timing))
        return error_no_memory(err);
    matcher->matched_count++;
    count_matched_call(matcher, send);
    count_matched_call(matcher, receive);
    struct wait wait = {receive->start,    MIN(send->start, receive->end), receive->worker, send->worker,
                        receive->function, .pattern = WAIT_LATE_SENDER};
    /* When a nonblocking receive was posted is not known. */
    int64_t tolerance =
        send->flags & MESSAGE_IS_PROMPT ? MAX(MAX_CLOCK_ERROR, get_end_tolerance(send->start, send->end)) : 0;
    if (receive->start > send->start && (int64_t)((uint64_t)receive->start - (uint64_t)send->end) < tolerance &&
        (send->flags & receive->flags & MESSAGE_BLOCKS))
        wait = (struct wait){send->start,    MIN(receive->start, send->end), send->worker, receive->worker,
                             send->function, .pattern = WAIT_LATE_RECEIVER};
    return wait_sweep_add(matcher->sweep, matcher->sweep_input, wait, err);
}

/* Threads of one rank number their messages separately, so a repeated number shows that any pair of its channel may be
 * wrong. That number is 1, and so comes first, unless a window hides it. */
static int match_numbered(struct matching *matching, struct error *err)
{
    struct message_matcher *matcher = matching->matcher;
    struct external_sorter *sorter = &matching->numbered;
    struct id_map ambiguous_channels = {};
    int rc = external_sorter_finish(sorter, err);
    for (const struct message_end *next; rc == 0 && (next = external_sorter_peek(sorter)) != nullptr;) {
        struct message_end first = *next, second = first;
        size_t count = 0;
        for (; rc == 0 && next != nullptr && compare_sort_keys(next, &first, 1) == 0 &&
               (next->channel_end | 1) == (first.channel_end | 1);
             count++) {
            second = *next;
            rc = external_sorter_pop(sorter, err);
            next = external_sorter_peek(sorter);
        }
        uint64_t channel = first.channel_end | 1;
        bool is_repeated = count > 2 || (count == 2 && first.channel_end == second.channel_end);
        bool is_ambiguous = id_map_get(&ambiguous_channels, channel) != ID_MISSING;
        if (rc == 0 && is_repeated && !is_ambiguous) {
            matcher->clocks->ignores_messages |= first.number > 1 || ambiguous_channels.count == MAX_AMBIGUOUS_CHANNELS;
            if (ambiguous_channels.count < MAX_AMBIGUOUS_CHANNELS && !id_map_put(&ambiguous_channels, channel, 0))
                rc = error_no_memory(err);
        }
        if (is_repeated || is_ambiguous || (count == 1 && first.channel_end == channel))
            matcher->unmatched_count += count;
        else if (rc == 0)
            rc = count == 2 ? add_pair(matcher, &first, &second, err)
                            : add_timed_call(matching, first.receiver, ANY_PEER, &first, false, err);
    }
    id_map_free(&ambiguous_channels);
    external_sorter_free(sorter);
    return rc;
}

/* The calls of one waiter and peer, in the order of time. */
struct timed_channel {
    struct timed_call waiter; /* the latest; `is_waiter` is false before the first */
    struct wait wait;
    bool is_matched;
    int64_t last_arrival_end; /* with its tolerance */
    uint64_t arrival_count;
    struct coincidence_stream stream;
};

static int end_waiter(struct message_matcher *matcher, struct timed_channel *channel, struct error *err)
{
    if (!channel->waiter.is_waiter)
        return 0;
    matcher->matched_count += channel->is_matched;
    matcher->unmatched_count += !channel->is_matched && channel->waiter.peer != ANY_PEER;
    if (channel->is_matched)
        matcher->matched_times[channel->waiter.waiter] += (uint64_t)channel->waiter.end - (uint64_t)channel->wait.start;
    return wait_sweep_add(matcher->sweep, matcher->sweep_input, channel->wait, err);
}

/* The latest time that may, by an error of the clocks, be the call's end. */
static int64_t get_latest_end(const struct timed_call *call)
{
    return (int64_t)((uint64_t)call->end + (uint64_t)get_end_tolerance(sort_key_to_signed(call->start), call->end));
}

/* A kernel waits for the first of its peer's, and a wait call for the send that is nearest to its end. */
static bool is_awaited(const struct timed_channel *channel, int64_t arrival)
{
    const struct timed_call *waiter = &channel->waiter;
    if (!waiter->is_waiter || arrival > get_latest_end(waiter))
        return false;
    return !channel->is_matched ||
           (waiter->peer == ANY_PEER &&
            (arrival <= waiter->end ||
             (uint64_t)arrival - (uint64_t)waiter->end < (uint64_t)waiter->end - (uint64_t)channel->wait.end));
}

static int add_arrival(struct timed_channel *channel, const struct timed_call *call, struct error *err)
{
    int64_t start = sort_key_to_signed(call->start);
    if (is_awaited(channel, start)) {
        channel->wait.end = MIN(start, channel->waiter.end);
        channel->wait.target = call->worker;
        channel->is_matched = true;
    } else {
        channel->last_arrival_end = get_latest_end(call);
    }
    channel->arrival_count++;
    /* A send releases a wait call when it begins, but two kernels end together. */
    struct peer_action action = {call->peer == ANY_PEER ? start : call->end, call->worker};
    return call->is_large ? 0 : coincidence_stream_add_action(&channel->stream, action, err);
}

static int add_waiter(struct message_matcher *matcher, struct timed_channel *channel, const struct timed_call *call,
                      struct error *err)
{
    int64_t start = sort_key_to_signed(call->start);
    /* Short wait calls right after a long one must not take its send. */
    if (call->peer == ANY_PEER && call->end >= channel->waiter.end && !channel->is_matched &&
        is_awaited(channel, call->end))
        return 0;
    coincidence_stream_add_wait(&channel->stream, call->waiter, start, call->end);
    int rc = end_waiter(matcher, channel, err);
    channel->waiter = *call;
    channel->wait = (struct wait){start, start, call->waiter, .function = call->function,
                                  .pattern = call->peer & WAITS_FOR_RECEIVER ? WAIT_LATE_RECEIVER : WAIT_LATE_SENDER};
    /* The peer's kernel was running already. */
    channel->is_matched = call->peer != ANY_PEER && channel->last_arrival_end >= start;
    channel->last_arrival_end = INT64_MIN;
    return rc;
}

static int match_timed(struct matching *matching, struct error *err)
{
    struct external_sorter *sorter = &matching->timed;
    int rc = external_sorter_finish(sorter, err);
    for (const struct timed_call *next; rc == 0 && (next = external_sorter_peek(sorter)) != nullptr;) {
        struct timed_channel channel = {.last_arrival_end = INT64_MIN,
                                        .stream.coincidences = matching->matcher->coincidences};
        struct timed_call first = *next;
        for (; rc == 0 && next != nullptr && compare_sort_keys(next, &first, 1) == 0;
             next = external_sorter_peek(sorter))
            if ((rc = next->is_waiter ? add_waiter(matching->matcher, &channel, next, err)
                                      : add_arrival(&channel, next, err)) == 0)
                rc = external_sorter_pop(sorter, err);
        if (rc == 0 && (rc = coincidence_stream_finish(&channel.stream, err)) == 0)
            rc = end_waiter(matching->matcher, &channel, err);
        if (first.peer == ANY_PEER && !channel.waiter.is_waiter)
            matching->matcher->unmatched_count += channel.arrival_count;
    }
    return rc;
}

int message_matcher_run(struct message_matcher *matcher, struct error *err)
{
    struct block_store *store = matcher->clocks->workers->analysis->storage.store;
    struct matching matching = {matcher, matcher->clocks->workers, EXTERNAL_SORTER(store, struct message_end, 2),
                                EXTERNAL_SORTER(store, struct timed_call, 3)};
    matcher->matched_count = matcher->unmatched_count = matcher->absent_peer_count = 0;
    int rc = add_files(&matching, err);
    if (rc == 0 && (rc = match_numbered(&matching, err)) == 0)
        rc = match_timed(&matching, err);
    external_sorter_free(&matching.numbered);
    external_sorter_free(&matching.timed);
    return rc;
}
