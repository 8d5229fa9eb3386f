#include "format/nsys/nccl_calls.h"

#include "format/nsys/rows.h"

#include <stdio.h>

constexpr size_t MAX_GROUP_ITEMS = 16;
constexpr size_t MAX_COMMUNICATORS = 1 << 14;

struct launch {
    uint64_t correlation, start_key, track;
};

struct kernel {
    uint64_t correlation, start_key;
    uint32_t track, symbol_id;
    int64_t duration;
};

struct operation {
    int64_t bytes, communicator; /* each may be ABSENT, as may `peer` */
    uint32_t operation_id;
    int32_t peer;
};

/* A range, or the launch of a kernel. The first three words are its key, so a range precedes a launch at its start. */
struct timeline_item {
    uint64_t track, start_key, serial;
    uint64_t end_key;
    enum call_role role;
    union {
        struct operation operation;
        struct kernel kernel;
    };
};

/* The calls of one thread that its next kernels serve. */
struct group {
    uint64_t track;
    uint64_t depth;       /* of ncclGroupStart */
    uint64_t end_key;     /* of the latest call, within which those kernels are launched */
    struct operation sum; /* what all calls have in common, and their total size */
    size_t call_count, kernel_count;
    struct operation calls[MAX_GROUP_ITEMS];
    struct kernel kernels[MAX_GROUP_ITEMS];
    int64_t sent_bytes;
    struct timeline_item torch_range; /* the latest */
};

static const struct operation NO_OPERATION = {ABSENT, ABSENT, 0, ABSENT};

void nccl_calls_init(struct nccl_calls *calls, struct importer *importer)
{
    struct block_store *store = importer->store->blocks;
    *calls = (struct nccl_calls){importer,
                                 EXTERNAL_SORTER(store, struct launch, 3),
                                 EXTERNAL_SORTER(store, struct kernel, 2),
                                 EXTERNAL_SORTER(store, struct timeline_item, 3),
                                 .first_operation_time = INT64_MAX,
                                 .init_size = ABSENT};
}

int nccl_calls_add_launch(struct nccl_calls *calls, const struct event_row *slice, struct error *err)
{
    struct launch launch = {(uint64_t)slice->first, sort_key_from_signed(slice->time), slice->track};
    return slice->first != ABSENT ? external_sorter_add(&calls->launches, &launch, err) : 0;
}

int nccl_calls_add_kernel(struct nccl_calls *calls, const struct event_row *slice, struct error *err)
{
    struct kernel kernel = {(uint64_t)slice->first, sort_key_from_signed(slice->time), slice->track, slice->symbol_id,
                            slice->duration};
    return external_sorter_add(&calls->kernels, &kernel, err);
}

int nccl_calls_add_range(struct nccl_calls *calls, const struct nsys_record *record, const struct nsys_name *name,
                         const struct event_row *slice, struct error *err)
{
    int64_t communicator = nsys_get_member(record, NSYS_MEMBER_COMMUNICATOR);
    if (name->role == CALL_NCCL_INIT) {
        calls->init_count++;
        calls->init_time = slice->time;
        calls->init_size = nsys_get_int32_member(record, NSYS_MEMBER_SIZE);
        bool is_identified =
            communicator != ABSENT && calls->init_size > 0 && calls->communicator_sizes.count < MAX_COMMUNICATORS;
        return !is_identified ||
                       id_map_put(&calls->communicator_sizes, (uint64_t)communicator, (uint32_t)calls->init_size)
                   ? 0
                   : error_no_memory(err);
    }
    if (name->role == CALL_NCCL_OPERATION)
        calls->first_operation_time = MIN(calls->first_operation_time, slice->time);
    uint64_t start_key = sort_key_from_signed(slice->time);
    struct timeline_item item = {slice->track,
                                 start_key,
                                 calls->serial++,
                                 start_key + MIN((uint64_t)slice->duration, UINT64_MAX - start_key),
                                 name->role,
                                 .operation = {MAX(nsys_get_member(record, NSYS_MEMBER_BYTES), ABSENT), communicator,
                                               name->operation_id, nsys_get_int32_member(record, NSYS_MEMBER_PEER)}};
    return external_sorter_add(&calls->timeline, &item, err);
}

/* The size of an all-gather or a reduce-scatter is one rank's part. */
static void set_sizes(const struct symbol *operation, int64_t bytes, struct queued_collective *collective)
{
    int64_t total;
    collective->bytes = collective->received_bytes = bytes;
    if (bytes == ABSENT || collective->group_size == 0 || ckd_mul(&total, bytes, collective->group_size))
        return;
    if (strcmp(operation->name, "allgather") == 0)
        collective->received_bytes = total;
    else if (strcmp(operation->name, "reducescatter") == 0)
        collective->bytes = total;
}

static int add_collective(struct nccl_calls *calls, const struct kernel *kernel, struct operation operation,
                          struct error *err)
{
    struct importer *importer = calls->importer;
    struct queued_collective collective = {.operation_id = operation.operation_id != 0 ? operation.operation_id
                                                                                       : kernel->symbol_id};
    bool is_world = importer->job.group_count == 1;
    collective.group_size = is_world ? (uint32_t)MAX(calls->init_size, 0) : 0;
    /* With one group, a kernel whose call is missing belongs to it too. */
    if (operation.communicator != ABSENT && !is_world) {
        char name[32];
        snprintf(name, sizeof name, "0x%" PRIx64, (uint64_t)operation.communicator);
        const struct symbol *group = symbols_intern(importer->store->symbols, name, "");
        if (group == nullptr)
            return error_no_memory(err);
        uint32_t size = id_map_get(&calls->communicator_sizes, (uint64_t)operation.communicator);
        collective.group_id = group->id;
        collective.members = (uint64_t)operation.communicator | 1;
        collective.group_size = size != ID_MISSING ? size : 0;
        is_world = size == importer->job.world_size;
    }
    collective.peer = is_world || importer->job.world_size == 2 ? operation.peer : (int32_t)ABSENT;
    set_sizes(symbols_get(importer->store->symbols, collective.operation_id), operation.bytes, &collective);
    struct event_row slice = {sort_key_to_signed(kernel->start_key), kernel->duration,
                              .track = kernel->track & 0xffffff};
    return add_queued_collective(importer, slice, &collective, err);
}

/* Sends and receives in one kernel are an all-to-all only if PyTorch says so. */
static struct operation get_group_operation(const struct nccl_calls *calls, const struct group *group)
{
    const struct timeline_item *range = &group->torch_range;
    const struct symbol *symbol = symbols_get(calls->importer->store->symbols, range->operation.operation_id);
    struct operation operation = group->sum;
    if (operation.operation_id == 0 && symbol != nullptr && group->end_key <= range->end_key &&
        classify_collective(symbol) == PATTERN_ALL_WAIT) {
        operation.operation_id = symbol->id;
        operation.bytes = operation.bytes != ABSENT ? group->sent_bytes : ABSENT;
        operation.peer = ABSENT;
    }
    return operation;
}

/* One kernel serves all calls. With several devices or communicators, each call has its own. */
static int flush_kernels(struct nccl_calls *calls, struct group *group, struct error *err)
{
    int rc = 0;
    for (size_t index = 0; rc == 0 && index < group->kernel_count; index++) {
        struct operation operation = get_group_operation(calls, group);
        if (group->kernel_count > 1 && group->kernel_count == group->call_count)
            operation = group->calls[index];
        else if (group->kernel_count > 1)
            operation.bytes = ABSENT;
        rc = add_collective(calls, &group->kernels[index], operation, err);
    }
    group->kernel_count = 0;
    return rc;
}

static int64_t add_bytes(int64_t first, int64_t second)
{
    int64_t sum;
    return first == ABSENT || second == ABSENT || ckd_add(&sum, first, second) ? ABSENT : sum;
}

static void add_to_group(const struct symbols *symbols, struct group *group, struct operation operation)
{
    struct operation *sum = &group->sum;
    if (classify_collective(symbols_get(symbols, operation.operation_id)) != PATTERN_RECEIVE)
        group->sent_bytes = add_bytes(group->sent_bytes, operation.bytes);
    if (group->call_count < MAX_GROUP_ITEMS)
        group->calls[group->call_count] = operation;
    if (group->call_count++ == 0) {
        *sum = operation;
        return;
    }
    sum->bytes = add_bytes(sum->bytes, operation.bytes);
    sum->communicator = sum->communicator == operation.communicator ? operation.communicator : ABSENT;
    sum->operation_id = sum->operation_id == operation.operation_id ? operation.operation_id : 0;
    sum->peer = sum->peer == operation.peer ? operation.peer : (int32_t)ABSENT;
}

static int add_launched_kernel(struct nccl_calls *calls, struct group *group, const struct timeline_item *item,
                               struct error *err)
{
    if (group->call_count == 0 || item->start_key > group->end_key || group->kernel_count == MAX_GROUP_ITEMS)
        return add_collective(calls, &item->kernel, NO_OPERATION, err);
    group->kernels[group->kernel_count++] = item->kernel;
    return 0;
}

static int visit_item(struct nccl_calls *calls, struct group *group, const struct timeline_item *item,
                      struct error *err)
{
    if (item->role == CALL_LAUNCH && item->track == group->track)
        return add_launched_kernel(calls, group, item, err);
    /* Kernels are launched only once the outermost group has ended. */
    group->depth = group->kernel_count > 0 ? 0 : group->depth;
    int rc = flush_kernels(calls, group, err);
    if (item->track != group->track)
        *group = (struct group){.track = item->track};
    if (item->role == CALL_LAUNCH)
        return rc != 0 ? rc : add_launched_kernel(calls, group, item, err);
    if (item->role == CALL_TORCH_OPERATION) {
        group->torch_range = *item;
        return rc;
    }
    if (group->depth == 0) {
        group->call_count = 0;
        group->sent_bytes = 0;
    }
    group->end_key = item->end_key;
    if (item->role == CALL_NCCL_OPERATION)
        add_to_group(calls->importer->store->symbols, group, item->operation);
    else if (item->role == CALL_NCCL_GROUP_START)
        group->depth++;
    else if (group->depth > 0)
        group->depth--;
    return rc;
}

static int join_launches(struct nccl_calls *calls, struct error *err)
{
    int rc = external_sorter_finish(&calls->launches, err);
    rc = rc != 0 ? rc : external_sorter_finish(&calls->kernels, err);
    for (const struct kernel *kernel; rc == 0 && (kernel = external_sorter_peek(&calls->kernels)) != nullptr;) {
        const struct launch *launch = external_sorter_peek(&calls->launches);
        if (launch != nullptr && launch->correlation < kernel->correlation) {
            rc = external_sorter_pop(&calls->launches, err);
            continue;
        }
        if (launch != nullptr && launch->correlation == kernel->correlation) {
            struct timeline_item item = {launch->track, launch->start_key, calls->serial++, .role = CALL_LAUNCH,
                                         .kernel = *kernel};
            rc = external_sorter_add(&calls->timeline, &item, err);
        } else {
            rc = add_collective(calls, kernel, NO_OPERATION, err);
        }
        rc = rc != 0 ? rc : external_sorter_pop(&calls->kernels, err);
    }
    external_sorter_free(&calls->launches);
    external_sorter_free(&calls->kernels);
    return rc;
}

/* A process that created one communicator before all of its operations has no other. */
static void describe_groups(const struct nccl_calls *calls)
{
    struct job_description *job = &calls->importer->job;
    bool has_all_ranks =
        calls->init_size == ABSENT || job->world_size == 0 || (uint64_t)calls->init_size == job->world_size;
    if (calls->init_count == 1 && calls->init_time <= calls->first_operation_time && has_all_ranks)
        job->group_count = 1;
}

int nccl_calls_finish(struct nccl_calls *calls, struct error *err)
{
    describe_groups(calls);
    if (external_sorter_is_empty(&calls->kernels))
        return 0;
    struct group group = {};
    int rc = join_launches(calls, err);
    rc = rc != 0 ? rc : external_sorter_finish(&calls->timeline, err);
    for (const struct timeline_item *item; rc == 0 && (item = external_sorter_peek(&calls->timeline)) != nullptr;)
        if ((rc = visit_item(calls, &group, item, err)) == 0)
            rc = external_sorter_pop(&calls->timeline, err);
    return rc != 0 ? rc : flush_kernels(calls, &group, err);
}

void nccl_calls_free(struct nccl_calls *calls)
{
    external_sorter_free(&calls->launches);
    external_sorter_free(&calls->kernels);
    external_sorter_free(&calls->timeline);
    id_map_free(&calls->communicator_sizes);
}
