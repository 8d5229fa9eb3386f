/* One rank's program in each MPI pattern. */
#pragma once

#include "model.h"

constexpr uint32_t EAGER_BYTES = 8192;
constexpr uint32_t RENDEZVOUS_BYTES = 1U << 19U;
constexpr uint32_t MAX_NEIGHBORS = 4;

static inline uint32_t add_mpi_call(const char *name)
{
    return add_call(nullptr, name, draw_time(MICROSECOND, 3 * MICROSECOND));
}

static inline void add_mpi_collective(const char *name, enum operation operation, uint32_t group, uint32_t root)
{
    connect_collective(add_mpi_call(name),
                       (struct communication){
                           .operation = operation, .group = group, .root = root, .bytes = operation == BARRIER ? 0 : 8},
                       20 * MICROSECOND);
}

static inline struct communication make_message(enum operation operation, uint32_t group, uint32_t peer, uint32_t tag)
{
    return (struct communication){.operation = operation,
                                  .group = group,
                                  .destination = peer,
                                  .source = peer,
                                  .tag = tag,
                                  .bytes = scenario.is_rendezvous ? RENDEZVOUS_BYTES : EAGER_BYTES};
}

static inline void add_mpi_send(uint32_t group, uint32_t peer, uint32_t tag)
{
    connect_send(add_mpi_call("MPI_Send"), make_message(SEND, group, peer, tag), scenario.is_rendezvous);
}

static inline void add_mpi_receive(uint32_t group, uint32_t peer, uint32_t tag)
{
    connect_receive(add_mpi_call("MPI_Recv"), make_message(RECEIVE, group, peer, tag), scenario.is_rendezvous);
}

/* The slower function may be the largest or the smallest. */
static inline void add_user_function(uint32_t index)
{
    static const char *const names[] = {"compute_fluxes", "update_cells", "apply_boundary"};
    static const int64_t percentages[] = {55, 30, 10};
    int64_t delay = index == scenario.function_index ? get_fault_delay(SLOWER_FUNCTION) : 0;
    record_fault(add_call(nullptr, names[index], add_noise(scenario.work_time * percentages[index] / 100) + delay),
                 delay);
}

static inline void add_computation(void)
{
    uint32_t input = begin_call(nullptr, "prepare_input");
    int64_t delay = get_fault_delay(DATA_LOADER);
    record_fault(add_call(nullptr, "load_batch", add_noise(scenario.work_time / 25) + delay), delay);
    inject_call(SLEEP, nullptr, "nanosleep");
    model.fault_caller = get_slice(input)->name;
    end_slice(input, MICROSECOND);

    uint32_t solver = begin_call(nullptr, "solve");
    uint32_t sweep = begin_call(nullptr, "sweep_grid");
    add_user_function(0);
    inject_call(EXTRA_FUNCTION, nullptr, "refine_mesh");
    add_user_function(1);
    end_slice(sweep, MICROSECOND);
    inject_call(GARBAGE_COLLECTION, nullptr, "collect_garbage");
    add_user_function(2);
    end_slice(solver, add_noise(scenario.work_time / 100));
}

/* The grid is periodic. Neighbors 2k and 2k + 1 are opposite, and a message's tag is its direction. */
static inline uint32_t get_neighbors(uint32_t neighbors[MAX_NEIGHBORS])
{
    uint32_t rank = builder.rank;
    uint32_t width = scenario.pattern == HALO_2D && scenario.group_size > 1 ? scenario.group_size : scenario.rank_count;
    neighbors[0] = rank - rank % width + (rank + 1) % width;
    neighbors[1] = rank - rank % width + (rank + width - 1) % width;
    neighbors[2] = (rank + width) % scenario.rank_count;
    neighbors[3] = (rank + scenario.rank_count - width) % scenario.rank_count;
    return width == scenario.rank_count ? 2 : 4;
}

static inline void add_halo_exchange(void)
{
    uint32_t neighbors[MAX_NEIGHBORS];
    uint32_t count = get_neighbors(neighbors);
    if (scenario.uses_sendrecv) {
        for (uint32_t i = 0; i < count; i++) {
            struct communication message = make_message(SEND_RECEIVE, WORLD, neighbors[i], i);
            message.source = neighbors[i ^ 1U];
            uint32_t call = add_mpi_call("MPI_Sendrecv");
            connect_send(call, message, false);
            connect_receive(call, message, false);
        }
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t call = add_mpi_call("MPI_Irecv");
        get_slice(call)->communication = make_message(POST_RECEIVE, WORLD, neighbors[i ^ 1U], i);
    }
    for (uint32_t i = 0; i < count; i++)
        connect_send(add_mpi_call("MPI_Isend"), make_message(POST_SEND, WORLD, neighbors[i], i), false);
    uint32_t call = add_mpi_call("MPI_Waitall");
    for (uint32_t i = 0; i < count; i++)
        connect_receive(call, make_message(WAIT_ALL, WORLD, neighbors[i ^ 1U], i), false);
}

static inline void add_halo_iteration(void)
{
    add_computation();
    uint32_t exchange = begin_call(nullptr, "exchange_halo");
    add_halo_exchange();
    end_slice(exchange, MICROSECOND);
    if (scenario.has_subcommunicators)
        add_mpi_collective("MPI_Allreduce", ALLREDUCE, get_row_group(), NO_INDEX);
}

/* Each row of the grid is a pipeline. With subcommunicators, the replicas of a stage also reduce their results. */
static inline void add_pipeline_iteration(void)
{
    uint32_t stage = builder.rank % scenario.group_size;
    uint32_t group = scenario.has_subcommunicators ? get_row_group() : WORLD;
    if (stage > 0)
        add_mpi_receive(group, builder.rank - 1, 0);
    add_computation();
    if (stage + 1 < scenario.group_size)
        add_mpi_send(group, builder.rank + 1, 0);
    if (scenario.has_subcommunicators && scenario.group_size < scenario.rank_count)
        add_mpi_collective("MPI_Allreduce", ALLREDUCE, get_column_group(), NO_INDEX);
}

/* A binomial reduction by messages, whose result returns by the same tree or, with subcommunicators, by broadcasts. */
static inline void add_tree_iteration(void)
{
    add_computation();
    uint32_t reduction = begin_call(nullptr, "reduce_tree");
    uint32_t rank = builder.rank;
    uint32_t distance = 1;
    for (; distance < scenario.rank_count && (rank & distance) == 0; distance *= 2)
        if (rank + distance < scenario.rank_count) {
            add_mpi_receive(WORLD, rank + distance, 0);
            add_call(nullptr, "combine_values", add_noise(10 * MICROSECOND));
        }
    if (rank > 0)
        add_mpi_send(WORLD, rank - distance, 0);
    if (scenario.has_subcommunicators) {
        uint32_t column = rank % scenario.group_size;
        if (column == 0)
            add_mpi_collective("MPI_Bcast", BROADCAST, get_column_group(), 0);
        add_mpi_collective("MPI_Bcast", BROADCAST, get_row_group(), rank - column);
    } else {
        if (rank > 0)
            add_mpi_receive(WORLD, rank - distance, 1);
        while ((distance /= 2) > 0)
            if (rank + distance < scenario.rank_count)
                add_mpi_send(WORLD, rank + distance, 1);
    }
    end_slice(reduction, MICROSECOND);
}

/* With subcommunicators the reduction has two levels: each row, and then the root's column. */
static inline void add_rooted_iteration(void)
{
    add_mpi_collective("MPI_Bcast", BROADCAST, WORLD, scenario.root);
    add_computation();
    if (!scenario.has_subcommunicators) {
        add_mpi_collective("MPI_Reduce", REDUCE, WORLD, scenario.root);
        return;
    }
    uint32_t row_root = builder.rank - builder.rank % scenario.group_size + scenario.root % scenario.group_size;
    add_mpi_collective("MPI_Reduce", REDUCE, get_row_group(), row_root);
    if (builder.rank == row_root)
        add_mpi_collective("MPI_Reduce", REDUCE, get_column_group(), scenario.root);
}

/* MPI_Init and MPI_Finalize synchronize loosely, and their time is idle time, not waiting. */
static inline uint32_t add_lifecycle_call(const char *name, enum shared_event_kind kind, int64_t duration)
{
    uint32_t call = add_mpi_call(name);
    event_id arrival = get_shared_event((struct event_key){.kind = kind});
    add_edge(get_slice(call)->start, arrival, 0);
    add_edge(arrival, get_slice(call)->end, duration + draw_time(0, 300 * MICROSECOND));
    return call;
}

static inline void add_mpi_program(void)
{
    static void (*const add_iteration[])(void) = {[HALO_1D] = add_halo_iteration,
                                                  [HALO_2D] = add_halo_iteration,
                                                  [PIPELINE] = add_pipeline_iteration,
                                                  [TREE] = add_tree_iteration,
                                                  [ROOTED] = add_rooted_iteration};
    uint32_t main_call = begin_slice(HOST, nullptr, "main", draw_time(0, 50 * MILLISECOND));
    uint32_t init = add_lifecycle_call("MPI_Init", ALL_INITIALIZING, (int64_t)(20 + scenario.seed % 800) * MILLISECOND);
    builder.output->work_start = get_slice(init)->end;
    for (; builder.iteration < scenario.iteration_count; builder.iteration++) {
        add_iteration[scenario.pattern]();
        if (scenario.has_allreduce)
            add_mpi_collective("MPI_Allreduce", ALLREDUCE, WORLD, NO_INDEX);
    }
    if (scenario.has_final_barrier)
        add_mpi_collective("MPI_Barrier", BARRIER, WORLD, NO_INDEX);
    builder.output->work_end = builder.cursors[HOST];
    add_lifecycle_call("MPI_Finalize", ALL_FINALIZING, 2 * MILLISECOND);
    end_slice(main_call, MICROSECOND);
}
