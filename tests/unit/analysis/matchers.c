/* Random GPU runs in which each operation's members and arrivals are known, read through the library. */
#include "../support.h"
#include "base/basics.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(matchers, .init = scratch_enter, .fini = scratch_leave);

constexpr unsigned RANK_COUNT = 6;
constexpr unsigned OPERATION_COUNT = 40;

enum numbering : uint8_t {
    WITH_SEQUENCE,
    WITHOUT_SEQUENCE,
    WITH_REPEATED_SEQUENCE,
    NUMBERING_COUNT
};

/* Times are microseconds. */
struct test_run {
    uint64_t seed;
    struct buffer events[RANK_COUNT];
    uint64_t offsets[RANK_COUNT], expected_waits[RANK_COUNT];
    uint64_t now;
};

static void add_kernel(struct test_run *run, unsigned rank, uint64_t start, uint64_t end, const char *arguments)
{
    buffer_printf(&run->events[rank],
                  "{\"ph\":\"X\",\"cat\":\"kernel\",\"name\":\"ncclDevKernel\",\"pid\":0,\"tid\":7,\"ts\":%" PRIu64
                  ",\"dur\":%" PRIu64 ",\"args\":{%s}},\n",
                  SECOND + run->offsets[rank] + start, end - start, arguments);
}

/* Its members are the ranks first, first + stride and so on. The record of `lost_rank` is left out. */
static void add_all_reduce(struct test_run *run, unsigned first, unsigned stride, int sequence, unsigned lost_rank)
{
    static const char *const MEMBER_LISTS[] = {"0, 1, 2, 3, 4, 5", "0, 2, 4", "1, 3, 5"};
    char arguments[200];
    int length = snprintf(arguments, sizeof arguments,
                          "\"Collective name\":\"allreduce\",\"Process Group Name\":\"%u\",\"Group size\":%u,"
                          "\"Process Group Ranks\":\"[%s]\"",
                          stride, RANK_COUNT / stride, MEMBER_LISTS[first + stride - 1]);
    if (sequence >= 0)
        snprintf(arguments + length, sizeof arguments - (size_t)length, ",\"Seq\":%d", sequence);
    uint64_t starts[RANK_COUNT], last = 0;
    for (unsigned rank = first; rank < RANK_COUNT; rank += stride) {
        starts[rank] = run->now + 100 + random_below(&run->seed, 9000);
        last = MAX(last, starts[rank]);
    }
    run->now = last + 50;
    for (unsigned rank = first; rank < RANK_COUNT; rank += stride) {
        run->expected_waits[rank] += lost_rank == RANK_COUNT ? last - starts[rank] : 0;
        if (rank != lost_rank)
            add_kernel(run, rank, starts[rank], run->now, arguments);
    }
}

static void add_message(struct test_run *run, unsigned sender, unsigned receiver)
{
    unsigned ranks[] = {sender, receiver};
    uint64_t starts[] = {run->now + 100 + random_below(&run->seed, 9000), 0};
    starts[1] = run->now + 100 + random_below(&run->seed, 9000);
    uint64_t last = MAX(starts[0], starts[1]);
    run->now = last + 10;
    for (unsigned side = 0; side < 2; side++) {
        char arguments[200];
        snprintf(arguments, sizeof arguments, "\"Collective name\":\"%s\",\"Process Group Name\":\"0\",\"%s Rank\":%u",
                 side == 0 ? "send" : "recv", side == 0 ? "Dst" : "Src", ranks[1 - side]);
        add_kernel(run, ranks[side], starts[side], run->now, arguments);
        run->expected_waits[ranks[side]] += last - starts[side];
    }
}

static void init_run(struct test_run *run, uint64_t seed)
{
    *run = (struct test_run){.seed = seed};
    for (unsigned rank = 0; rank < RANK_COUNT; rank++) {
        run->offsets[rank] = rank * 2000 + random_below(&run->seed, 1000);
        buffer_printf(&run->events[rank], "{\"distributedInfo\":{\"rank\":%u,\"world_size\":%u},\"traceEvents\":[\n",
                      rank, RANK_COUNT);
    }
}

static void write_ranks(struct test_run *run)
{
    for (unsigned rank = 0; rank < RANK_COUNT; rank++) {
        char path[32];
        snprintf(path, sizeof path, "trace/rank%u.json", rank);
        run->events[rank].length -= strlen(",\n");
        buffer_append_string(&run->events[rank], "]}");
        write_file(path, run->events[rank].data, run->events[rank].length);
        buffer_free(&run->events[rank]);
    }
}

/* Each rank's seconds in one column, counted from 0, as microseconds. */
static void read_column(struct tracemount *trace, const char *path, unsigned column, double values[RANK_COUNT])
{
    struct buffer table = {};
    cr_assert_eq(read_whole(trace, path, &table), 0);
    const char *field = buffer_string(&table);
    for (unsigned rank = 0; rank < RANK_COUNT; rank++) {
        field = strchr(field, '\n') + 1;
        cr_assert_eq(strtoul(field, nullptr, 10), rank, "%s", buffer_string(&table));
        for (unsigned i = 0; i < column; i++)
            field = strchr(field, '\t') + 1;
        values[rank] = strtod(field, nullptr) * 1e6;
    }
    buffer_free(&table);
}

static void assert_waits_and_offsets(struct test_run *run, uint64_t trial)
{
    double waits[RANK_COUNT], caused[RANK_COUNT], offsets[RANK_COUNT], uncharged = 0;
    write_ranks(run);
    struct tracemount *trace = open_trace((struct tracemount_options){.no_cache = true});
    read_column(trace, "summary/stragglers.tsv", 4, waits);
    read_column(trace, "summary/stragglers.tsv", 5, caused);
    read_column(trace, "summary/clocks.tsv", 1, offsets);
    tracemount_close(trace);
    for (unsigned rank = 0; rank < RANK_COUNT; rank++) {
        cr_assert_float_eq(offsets[rank], (double)(run->offsets[rank] - run->offsets[0]), 0.01, "trial %" PRIu64,
                           trial);
        cr_assert_float_eq(waits[rank], (double)run->expected_waits[rank], 0.01, "trial %" PRIu64, trial);
        uncharged += waits[rank] - caused[rank];
    }
    cr_assert_float_eq(uncharged, 0, 0.01, "trial %" PRIu64, trial);
}

Test(matchers, collectives_give_the_true_waits_despite_offsets_lost_edges_and_repeated_numbers)
{
    for (uint64_t trial = 1; trial <= 30; trial++) {
        struct test_run run;
        init_run(&run, trial);
        for (unsigned index = 0; index < OPERATION_COUNT; index++) {
            int sequence = (int[]){(int)index, -1, (int)index / 2}[trial % NUMBERING_COUNT];
            bool is_lost = (index == 0 || index == OPERATION_COUNT - 1) && random_below(&run.seed, 2) == 0;
            add_all_reduce(&run, 0, 1, sequence, is_lost ? (unsigned)random_below(&run.seed, RANK_COUNT) : RANK_COUNT);
            add_all_reduce(&run, 0, 2, sequence, RANK_COUNT);
            add_all_reduce(&run, 1, 2, sequence, RANK_COUNT);
        }
        assert_waits_and_offsets(&run, trial);
    }
}

Test(matchers, send_and_receive_kernels_alone_give_the_true_offsets_and_waits)
{
    for (uint64_t trial = 1; trial <= 20; trial++) {
        struct test_run run;
        init_run(&run, trial);
        for (unsigned index = 0; index < OPERATION_COUNT; index++)
            for (unsigned rank = 0; rank + 1 < RANK_COUNT; rank++)
                add_message(&run, rank, rank + 1);
        assert_waits_and_offsets(&run, trial);
    }
}
