#include "format/nsys/mpi_calls.h"

#include "base/text.h"
#include "format/nsys/rows.h"

#include <xxhash.h>

/* These bound the memory for programs that never reuse a handle. */
constexpr size_t MAX_COMMUNICATORS = 1 << 14;
constexpr size_t MAX_MEMBER_RANKS = 1 << 18;
constexpr size_t MAX_REQUESTS = 1 << 14;
constexpr uint32_t SELF_COMMUNICATOR = 1;

struct mpi_communicator {
    int64_t handle;
    uint32_t id;                    /* the same on all members */
    int32_t size, local_rank, rank; /* each may be ABSENT. The last is in MPI_COMM_WORLD */
    uint32_t first_member;          /* in member_ranks, or ID_MISSING */
    struct unknown_messages unknown;
};

/* A call with one of its requests, or else the creation of a communicator. The first four words are its key. */
struct mpi_call {
    uint64_t start_key, track;
    int64_t duration;
    uint64_t serial;
    int64_t handle, request, bytes, received_bytes;
    int32_t peer, tag; /* until it is sorted, a negative peer is as recorded */
    uint32_t symbol_id, operation_id;
    uint32_t communicator_index; /* ID_MISSING if it is not known */
    enum call_role role;
    bool is_nonblocking, is_persistent, creates_communicator;
};

struct mpi_request {
    struct mpi_call call;       /* that started it */
    struct mpi_call completion; /* the latest wait or test since then, if has_completion */
    bool is_active, has_completion;
};

void mpi_calls_init(struct mpi_calls *calls, struct importer *importer, int64_t rank)
{
    *calls = (struct mpi_calls){importer, rank, .first_handle = ABSENT,
                                .sorter = EXTERNAL_SORTER(importer->store->blocks, struct mpi_call, 4)};
}

int mpi_calls_add_call(struct mpi_calls *calls, const struct nsys_record *record, const struct nsys_name *name,
                       const struct event_row *slice, struct error *err)
{
    struct mpi_call call = {.start_key = sort_key_from_signed(slice->time),
                            .track = slice->track,
                            .duration = slice->duration,
                            .serial = calls->call_count++,
                            .handle = nsys_get_member(record, NSYS_MEMBER_COMMUNICATOR),
                            .request = nsys_get_member(record, NSYS_MEMBER_REQUEST),
                            .bytes = MAX(nsys_get_member(record, NSYS_MEMBER_BYTES), ABSENT),
                            .received_bytes = MAX(nsys_get_member(record, NSYS_MEMBER_RECEIVED_BYTES), ABSENT),
                            .peer = (int32_t)nsys_get_member(record, NSYS_MEMBER_PEER),
                            .tag = nsys_get_int32_member(record, NSYS_MEMBER_TAG),
                            .symbol_id = slice->symbol_id,
                            .operation_id = name->operation_id,
                            .role = slice->duration != ENDLESS ? name->role : CALL_OTHER,
                            .is_nonblocking = name->is_nonblocking,
                            .is_persistent = name->is_persistent};
    calls->lacks_peers |= (call.role == CALL_MPI_SEND || call.role == CALL_MPI_RECEIVE) && record->kind == NSYS_NVTX;
    /* MPI libraries differ in which negative peer is MPI_ANY_SOURCE, but a send cannot have that one. */
    if (call.role == CALL_MPI_SEND && call.peer < 0 && call.handle != ABSENT)
        calls->null_peer = call.peer;
    if (calls->first_handle == ABSENT)
        calls->first_handle = call.handle;
    calls->has_several_handles |= call.handle != ABSENT && call.handle != calls->first_handle;
    return external_sorter_add(&calls->sorter, &call, err);
}

/* The list counts only if it has this process at its local rank. False when out of memory. */
static bool add_member_ranks(struct mpi_calls *calls, struct nsys_text list, struct mpi_communicator *communicator)
{
    auto ranks = &calls->member_ranks;
    size_t first = ranks->count;
    for (size_t start = 0, end = 0; start < list.length && ranks->count < MAX_MEMBER_RANKS; start = ++end) {
        uint32_t rank;
        while (end < list.length && text_is_digit(list.start[end]))
            end++;
        if (!text_parse_u32(list.start + start, end - start, 10, &rank))
            continue;
        if (array_push(ranks) == nullptr)
            return false;
        ranks->items[ranks->count - 1] = (int32_t)(rank & INT32_MAX);
    }
    if ((int64_t)(ranks->count - first) == communicator->size && communicator->local_rank != ABSENT &&
        communicator->local_rank < communicator->size &&
        ranks->items[first + (size_t)communicator->local_rank] == communicator->rank)
        communicator->first_member = (uint32_t)first;
    else
        ranks->count = first;
    return true;
}

/* ID_MISSING if the record does not identify it across ranks. */
static uint32_t get_communicator_id(const struct nsys_record *record)
{
    int64_t identity[] = {nsys_get_int32_member(record, NSYS_MEMBER_GROUP_ROOT),
                          nsys_get_member(record, NSYS_MEMBER_GROUP_ROOT_UID)};
    int64_t parent = nsys_get_member(record, NSYS_MEMBER_PARENT);
    if (nsys_get_member(record, NSYS_MEMBER_SIZE) == 1)
        return SELF_COMMUNICATOR;
    if (identity[0] == ABSENT && (parent == 0 || parent == ABSENT))
        return WORLD_COMMUNICATOR;
    if (identity[0] == ABSENT && (identity[1] = nsys_get_member(record, NSYS_MEMBER_COMMUNICATOR_UID)) == ABSENT)
        return ID_MISSING;
    return (uint32_t)(XXH3_64bits(identity, sizeof identity) % INT32_MAX) + SELF_COMMUNICATOR + 1;
}

/* A call that precedes the first creation of its handle uses that one. */
static int push_communicator(struct mpi_calls *calls, struct mpi_communicator communicator, struct error *err)
{
    uint32_t index = (uint32_t)calls->communicators.count;
    uint64_t handle = (uint64_t)communicator.handle;
    if (array_push(&calls->communicators) == nullptr ||
        (id_map_get(&calls->communicator_indexes, handle) == ID_MISSING &&
         !id_map_put(&calls->communicator_indexes, handle, index)))
        return error_no_memory(err);
    calls->communicators.items[index] = communicator;
    return 0;
}

int mpi_calls_add_communicator(struct mpi_calls *calls, const struct nsys_record *record, struct error *err)
{
    struct mpi_communicator communicator = {nsys_get_member(record, NSYS_MEMBER_COMMUNICATOR),
                                            get_communicator_id(record),
                                            nsys_get_int32_member(record, NSYS_MEMBER_SIZE),
                                            nsys_get_int32_member(record, NSYS_MEMBER_LOCAL_RANK),
                                            (int32_t)calls->rank,
                                            .first_member = ID_MISSING};
    struct mpi_call creation = {.start_key = sort_key_from_signed(record->start),
                                .serial = calls->call_count++,
                                .handle = communicator.handle,
                                .communicator_index = ID_MISSING,
                                .creates_communicator = true};
    if (communicator.id == WORLD_COMMUNICATOR && communicator.size > 0)
        calls->importer->job.world_size = (uint64_t)communicator.size;
    int rc = 0;
    if (communicator.handle != ABSENT && communicator.id != ID_MISSING &&
        calls->communicators.count < MAX_COMMUNICATORS) {
        creation.communicator_index = (uint32_t)calls->communicators.count;
        rc = add_member_ranks(calls, record->text, &communicator) ? push_communicator(calls, communicator, err)
                                                                  : error_no_memory(err);
    }
    return rc != 0 ? rc : external_sorter_add(&calls->sorter, &creation, err);
}

static int32_t get_world_rank(const struct mpi_calls *calls, const struct mpi_communicator *communicator, int32_t peer)
{
    if (peer == ABSENT || communicator->id == WORLD_COMMUNICATOR)
        return peer;
    if (peer == communicator->local_rank)
        return communicator->rank;
    if (communicator->first_member != ID_MISSING)
        return peer < communicator->size ? calls->member_ranks.items[communicator->first_member + (size_t)peer]
                                         : ABSENT;
    bool duplicates_world = communicator->size == (int64_t)calls->importer->job.world_size &&
                            communicator->local_rank == communicator->rank;
    return duplicates_world ? peer : (int32_t)ABSENT;
}

static struct event_row make_row(const struct mpi_call *call, uint32_t symbol_id)
{
    return (struct event_row){.time = sort_key_to_signed(call->start_key),
                              .duration = call->duration,
                              .first = ABSENT,
                              .second = ABSENT,
                              .symbol_id = symbol_id,
                              .track = call->track & 0xffffff};
}

/* A send lies at the start of its call, and a receive in the last nanosecond of the call that completes it. */
static int add_message(struct mpi_calls *calls, const struct mpi_call *call, const struct mpi_call *completion,
                       struct error *err)
{
    bool is_send = call->role == CALL_MPI_SEND;
    if (call->peer == ABSENT || call->communicator_index == ID_MISSING)
        return 0;
    const struct mpi_communicator *communicator = &calls->communicators.items[call->communicator_index];
    struct event_row row = make_row(is_send ? call : completion, 0);
    int32_t channel[] = {is_send ? communicator->local_rank : call->peer,
                         is_send ? call->peer : communicator->local_rank, (int32_t)communicator->id, call->tag};
    bool is_order_lost = unknown_messages_may_use_channel(&communicator->unknown, is_send, call->peer, call->tag) ||
                         unknown_messages_may_use_channel(&calls->unknown, is_send, call->peer, call->tag);
    /* Each end then has a channel of its own, and so no counterpart. */
    uint64_t seed = is_order_lost ? 1U + is_send : 0;
    row.time = (int64_t)((uint64_t)row.time + (uint64_t)(is_send ? 0 : MAX(row.duration - 1, 0)));
    row.duration = 0;
    row.kind = is_send ? ROW_SEND : ROW_RECEIVE;
    row.first = (int64_t)(XXH3_64bits_withSeed(channel, sizeof channel, seed) | 1);
    row.second = call->bytes;
    row.tag = call->tag;
    row.peer = get_world_rank(calls, communicator, call->peer);
    return importer_add(calls->importer, &row, &(struct event_arguments){}, err);
}

/* With no communicator, the members of a blocking call can still be told by its end, as those of a kernel are. */
static int add_anonymous_collective(struct mpi_calls *calls, const struct mpi_call *call, struct error *err)
{
    struct symbols *symbols = calls->importer->store->symbols;
    if (call->is_nonblocking || classify_collective(symbols_get(symbols, call->operation_id)) != PATTERN_ALL_WAIT)
        return 0;
    const struct symbol *group = symbols_intern(symbols, "MPI", "");
    if (group == nullptr)
        return error_no_memory(err);
    struct queued_collective collective = {call->operation_id, group->id, .peer = ABSENT, .bytes = call->bytes,
                                           .received_bytes = call->received_bytes};
    return add_queued_collective(calls->importer, make_row(call, 0), &collective, err);
}

static int add_collective(struct mpi_calls *calls, const struct mpi_call *call, const struct mpi_call *completion,
                          struct error *err)
{
    if (call->communicator_index == ID_MISSING)
        return add_anonymous_collective(calls, call, err);
    const struct mpi_communicator *communicator = &calls->communicators.items[call->communicator_index];
    struct event_row matching = make_row(call, call->operation_id), collective = matching;
    matching.kind = ROW_MATCHING;
    matching.second = (int64_t)MIN(completion->start_key - call->start_key, (uint64_t)INT64_MAX);
    if (ckd_add(&matching.first, matching.second, completion->duration))
        matching.first = INT64_MAX;
    matching.communicator = communicator->id;
    matching.peer = get_world_rank(calls, communicator, call->peer);
    collective.kind = ROW_BLOCKING;
    collective.first = call->received_bytes;
    collective.second = call->bytes;
    collective.group_size = (uint32_t)MAX(communicator->size, 0);
    return add_collective_rows(calls->importer, &matching, &collective, err);
}

/* A collective that never completes still counts, so that the later ones pair off. */
static int end_request(struct mpi_calls *calls, struct mpi_request *request, struct error *err)
{
    if (!request->is_active)
        return 0;
    request->is_active = false;
    if (request->call.role == CALL_MPI_COLLECTIVE)
        return add_collective(calls, &request->call, request->has_completion ? &request->completion : &request->call,
                              err);
    return request->call.role == CALL_MPI_RECEIVE && request->has_completion
               ? add_message(calls, &request->call, &request->completion, err)
               : 0;
}

static int start_request(struct mpi_calls *calls, struct mpi_request *request, struct error *err)
{
    request->is_active = true;
    request->has_completion = false;
    return request->call.role == CALL_MPI_SEND ? add_message(calls, &request->call, &request->call, err) : 0;
}

/* Keeps the requests that are active or persistent, unless those fill half of the capacity. */
static int compact_requests(struct mpi_calls *calls, struct error *err)
{
    size_t kept_count = 0;
    int rc = 0;
    id_map_free(&calls->request_indexes);
    ARRAY_EACH(request, &calls->requests) {
        if (kept_count >= MAX_REQUESTS / 2 || !(request->is_active || request->call.is_persistent))
            rc = rc != 0 ? rc : end_request(calls, request, err);
        else if (id_map_put(&calls->request_indexes, (uint64_t)request->call.request, (uint32_t)kept_count))
            calls->requests.items[kept_count++] = *request;
        else
            return error_no_memory(err);
    }
    calls->requests.count = kept_count;
    return rc;
}

static int create_request(struct mpi_calls *calls, const struct mpi_call *call, struct error *err)
{
    int rc = calls->requests.count == MAX_REQUESTS ? compact_requests(calls, err) : 0;
    uint32_t index = id_map_get(&calls->request_indexes, (uint64_t)call->request);
    if (rc == 0 && index == ID_MISSING) {
        index = (uint32_t)calls->requests.count;
        if (array_push(&calls->requests) == nullptr ||
            !id_map_put(&calls->request_indexes, (uint64_t)call->request, index))
            return error_no_memory(err);
    }
    if (rc != 0 || (rc = end_request(calls, &calls->requests.items[index], err)) != 0)
        return rc;
    calls->requests.items[index].call = *call;
    return call->is_persistent ? 0 : start_request(calls, &calls->requests.items[index], err);
}

/* A test does not say whether it succeeded, so a request ends at the last one before its handle is used again. */
static int update_request(struct mpi_calls *calls, const struct mpi_call *call, struct error *err)
{
    uint32_t index = id_map_get(&calls->request_indexes, (uint64_t)call->request);
    if (call->request == ABSENT || index == ID_MISSING)
        return 0;
    struct mpi_request *request = &calls->requests.items[index];
    if (call->role != CALL_MPI_START) {
        request->completion = *call;
        request->has_completion = true;
        return call->role == CALL_MPI_WAIT ? end_request(calls, request, err) : 0;
    }
    int rc = end_request(calls, request, err);
    request->call.start_key = call->start_key;
    request->call.duration = call->duration;
    request->call.track = call->track;
    return rc != 0 || !request->call.is_persistent ? rc : start_request(calls, request, err);
}

/* Also makes a negative peer ABSENT. */
static void record_unknown_message(struct mpi_calls *calls, struct mpi_call *call)
{
    bool is_null = call->peer < 0 && call->peer == calls->null_peer;
    call->peer = MAX(call->peer, (int32_t)ABSENT);
    bool has_wildcard = call->role == CALL_MPI_RECEIVE && !is_null && (call->peer == ABSENT || call->tag == ABSENT);
    if (!has_wildcard && call->role != CALL_MPI_EXCHANGE)
        return;
    calls->has_unknown_messages = true;
    if (call->handle != ABSENT && call->communicator_index == ID_MISSING)
        return;
    struct unknown_messages *unknown =
        call->handle != ABSENT ? &calls->communicators.items[call->communicator_index].unknown : &calls->unknown;
    if (has_wildcard)
        unknown_messages_add_receive(unknown, call->peer, call->tag);
    else
        unknown_messages_add_exchange(unknown);
}

static int add_communication(struct mpi_calls *calls, const struct mpi_call *call, struct error *err)
{
    if (call->role == CALL_OTHER || call->role == CALL_MPI_EXCHANGE)
        return 0;
    if (call->role >= CALL_MPI_START)
        return update_request(calls, call, err);
    if (call->is_nonblocking || call->is_persistent)
        return create_request(calls, call, err);
    return call->role == CALL_MPI_COLLECTIVE ? add_collective(calls, call, call, err)
                                             : add_message(calls, call, call, err);
}

static int add_slice(struct mpi_calls *calls, const struct mpi_call *call, struct error *err)
{
    struct event_row row = make_row(call, call->symbol_id);
    struct buffer *arguments = &calls->arguments;
    row.phase = 'X';
    arguments->length = 0;
    if (calls->importer->wants_arguments) {
        append_argument(arguments, "bytes", call->bytes);
        append_argument(arguments, "received", call->received_bytes);
        append_argument(arguments, call->role == CALL_MPI_COLLECTIVE ? "root" : "peer", call->peer);
        append_argument(arguments, "tag", call->tag);
    }
    return add_row_with_values(calls->importer, &row, arguments, err);
}

/* A capture may start after MPI_Init. A process that then uses only one communicator is taken to use the world. */
static int assume_world(struct mpi_calls *calls, struct error *err)
{
    if (calls->communicators.count > 0 || calls->first_handle == ABSENT || calls->has_several_handles)
        return 0;
    int32_t size = calls->importer->job.world_size > 0 ? (int32_t)calls->importer->job.world_size : (int32_t)ABSENT;
    struct mpi_communicator world = {calls->first_handle,  WORLD_COMMUNICATOR,   size,
                                     (int32_t)calls->rank, (int32_t)calls->rank, .first_member = ID_MISSING};
    return push_communicator(calls, world, err);
}

int mpi_calls_finish(struct mpi_calls *calls, struct error *err)
{
    struct mpi_call previous = {};
    int rc = assume_world(calls, err);
    rc = rc != 0 ? rc : external_sorter_finish(&calls->sorter, err);
    for (const struct mpi_call *next; rc == 0 && (next = external_sorter_peek(&calls->sorter)) != nullptr;) {
        struct mpi_call call = *next;
        if (call.creates_communicator) {
            if (id_map_get(&calls->communicator_indexes, (uint64_t)call.handle) != ID_MISSING &&
                !id_map_put(&calls->communicator_indexes, (uint64_t)call.handle, call.communicator_index))
                return error_no_memory(err);
        } else {
            /* A call with several requests has a row for each. */
            bool is_repeated = compare_sort_keys(&call, &previous, 3) == 0 && call.symbol_id == previous.symbol_id;
            call.communicator_index = id_map_get(&calls->communicator_indexes, (uint64_t)call.handle);
            record_unknown_message(calls, &call);
            rc = is_repeated ? 0 : add_slice(calls, &call, err);
            rc = rc != 0 ? rc : add_communication(calls, &call, err);
            previous = call;
        }
        rc = rc != 0 ? rc : external_sorter_pop(&calls->sorter, err);
    }
    ARRAY_EACH(request, &calls->requests)
        rc = rc != 0 ? rc : end_request(calls, request, err);
    external_sorter_free(&calls->sorter);
    return rc;
}

void mpi_calls_free(struct mpi_calls *calls)
{
    external_sorter_free(&calls->sorter);
    free(calls->communicators.items);
    free(calls->member_ranks.items);
    free(calls->requests.items);
    id_map_free(&calls->communicator_indexes);
    id_map_free(&calls->request_indexes);
    buffer_free(&calls->arguments);
}
