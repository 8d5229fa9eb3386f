/* Writes a synthetic MPI halo-exchange trace through the real OTF library, so the bytes on disk are what VampirTrace
 * would have left. One iteration is about 400 decompressed bytes per rank.
 *
 *   mkotf DIR/NAME RANKS ITERATIONS [SEED [RANKS_PER_STREAM [SLOW_RANK]]]
 *
 * Each rank's times are independent, unless SLOW_RANK is given (with one rank per stream). Then the others wait for it.
 */
#include <err.h>
#include <otf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "numbers.h"

enum function {
    MAIN = 1,
    ISEND,
    RECV,
    ALLREDUCE,
    FIRST_KERNEL
};
enum function_group {
    APPLICATION = 1,
    MPI
};
enum {
    KERNELS = 60,
    KERNEL_CALLS = 6,
    CYCLES = 1,
    PAPI = 1,
    TAG = 7,
    WORLD = 1 << 30,
    MESSAGE_BYTES = 8192,
    ZLEVEL = 4,
    OPEN_FILES = 100
};

struct run {
    OTF_Writer *writer;
    uint32_t ranks;
    uint32_t iterations;
    uint64_t random;
    uint64_t now;
    uint32_t slow_process; /* 0 if there is none */
};

/* Offsets in an iteration that has a slow rank, in nanoseconds. The random times never pass them. */
constexpr uint64_t SEND_OFFSET = 560'000;
constexpr uint64_t SLOW_SEND_OFFSET = 900'000;
constexpr uint64_t ITERATION_PERIOD = 1'000'000;

static void define(OTF_Writer *w, uint32_t ranks)
{
    char name[64];
    OTF_Writer_writeDefTimerResolution(w, 0, 1000000000);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        (void)snprintf(name, sizeof name, "Process %u", rank);
        OTF_Writer_writeDefProcess(w, 0, rank + 1, name, 0);
    }
    OTF_Writer_writeDefFunctionGroup(w, 0, APPLICATION, "Application");
    OTF_Writer_writeDefFunctionGroup(w, 0, MPI, "MPI");
    OTF_Writer_writeDefFunction(w, 0, MAIN, "main", APPLICATION, 0);
    OTF_Writer_writeDefFunction(w, 0, ISEND, "MPI_Isend", MPI, 0);
    OTF_Writer_writeDefFunction(w, 0, RECV, "MPI_Recv", MPI, 0);
    OTF_Writer_writeDefFunction(w, 0, ALLREDUCE, "MPI_Allreduce", MPI, 0);
    for (uint32_t k = 0; k < KERNELS; k++) {
        (void)snprintf(name, sizeof name, "kernel_%02u", k);
        OTF_Writer_writeDefFunction(w, 0, FIRST_KERNEL + k, name, APPLICATION, 0);
    }
    OTF_Writer_writeDefCounterGroup(w, 0, PAPI, "PAPI");
    OTF_Writer_writeDefCounter(w, 0, CYCLES, "PAPI_TOT_CYC", 0, PAPI, "#");
}

static void define_collective(OTF_Writer *writer, uint32_t rank_count)
{
    uint32_t *processes = calloc(rank_count, sizeof *processes);
    if (processes == nullptr)
        err(1, "cannot list %u processes", rank_count);
    for (uint32_t rank = 0; rank < rank_count; rank++)
        processes[rank] = rank + 1;
    OTF_Writer_writeDefProcessGroup(writer, 0, WORLD, "MPI_COMM_WORLD", rank_count, processes);
    OTF_Writer_writeDefCollectiveOperation(writer, 0, ALLREDUCE, "MPI_Allreduce", OTF_COLLECTIVE_TYPE_ALL2ALL);
    free(processes);
}

/* Lets a random time pass, and returns the new time. */
static uint64_t advance(struct run *run, uint64_t least, uint64_t spread)
{
    run->now += least + random_below(&run->random, spread);
    return run->now;
}

static void enter(struct run *run, uint32_t function, uint32_t process)
{
    OTF_Writer_writeEnter(run->writer, advance(run, 50, 400), function, process, 0);
}

static void wait_until_offset(struct run *run, uint64_t offset)
{
    uint64_t time = run->now - run->now % ITERATION_PERIOD + offset;
    if (run->slow_process != 0 && time > run->now)
        run->now = time;
}

static uint64_t get_send_offset(const struct run *run, uint32_t process)
{
    return process == run->slow_process ? SLOW_SEND_OFFSET : SEND_OFFSET;
}

static void iterate(struct run *run, uint32_t process)
{
    OTF_Writer *w = run->writer;
    for (int i = 0; i < KERNEL_CALLS; i++) {
        bool is_last = i + 1 == KERNEL_CALLS;
        uint64_t skewed_bound = 1 + random_below(&run->random, KERNELS);
        uint32_t kernel = FIRST_KERNEL + (uint32_t)random_below(&run->random, skewed_bound);
        if (is_last && run->slow_process != 0)
            kernel = FIRST_KERNEL;
        enter(run, kernel, process);
        advance(run, 500, 90000);
        if (is_last)
            wait_until_offset(run, get_send_offset(run, process));
        OTF_Writer_writeLeave(w, run->now, kernel, process, 0);
        OTF_Writer_writeCounter(w, run->now, process, CYCLES, run->now * 3 + random_below(&run->random, 100));
    }
    uint32_t right = process % run->ranks + 1;
    uint32_t left = (process + run->ranks - 2) % run->ranks + 1;
    enter(run, ISEND, process);
    OTF_Writer_writeSendMsg(w, run->now, process, right, 0, TAG, MESSAGE_BYTES, 0);
    OTF_Writer_writeLeave(w, advance(run, 300, 2000), ISEND, process, 0);
    enter(run, RECV, process);
    wait_until_offset(run, get_send_offset(run, left));
    OTF_Writer_writeRecvMsg(w, advance(run, 900, 20000), process, left, 0, TAG, MESSAGE_BYTES, 0);
    OTF_Writer_writeLeave(w, run->now, RECV, process, 0);
    enter(run, ALLREDUCE, process);
    uint64_t matching_id = run->now;
    if (run->slow_process != 0)
        OTF_Writer_writeBeginCollectiveOperation(w, run->now, process, ALLREDUCE, matching_id, WORLD, 0, 8, 8, 0);
    advance(run, 2000, 30000);
    wait_until_offset(run, ITERATION_PERIOD);
    if (run->slow_process != 0)
        OTF_Writer_writeEndCollectiveOperation(w, run->now, process, matching_id);
    OTF_Writer_writeLeave(w, run->now, ALLREDUCE, process, 0);
}

static void write_stream(struct run *run, uint32_t first, uint32_t last)
{
    run->now = 1000000;
    for (uint32_t process = first; process <= last; process++)
        OTF_Writer_writeEnter(run->writer, run->now, MAIN, process, 0);
    for (uint32_t i = 0; i < run->iterations; i++)
        for (uint32_t process = first; process <= last; process++)
            iterate(run, process);
    for (uint32_t process = first; process <= last; process++)
        OTF_Writer_writeLeave(run->writer, run->now + 100, MAIN, process, 0);
    /* An open stream holds over 1 MiB of buffers, too much for thousands of ranks. */
    if (!OTF_Writer_closeAllStreams(run->writer))
        errx(1, "cannot write the stream of process %u", first);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 7)
        errx(2, "usage: mkotf DIR/NAME RANKS ITERATIONS [SEED [RANKS_PER_STREAM [SLOW_RANK]]]");
    struct run run = {
        .ranks = number_argument(argv[2], 1),
        .iterations = number_argument(argv[3], 0),
        .random = argc > 4 ? number_argument(argv[4], 0) : 1,
        .slow_process = argc > 6 ? number_argument(argv[6], 0) + 1 : 0,
    };
    uint32_t per_stream = argc > 5 ? number_argument(argv[5], 1) : 1;

    OTF_FileManager *files = OTF_FileManager_open(OPEN_FILES);
    run.writer = files ? OTF_Writer_open(argv[1], 0, files) : nullptr;
    if (!run.writer)
        errx(1, "cannot create %s", argv[1]);
    OTF_Writer_setCompression(run.writer, ZLEVEL);
    for (uint32_t rank = 0; rank < run.ranks; rank++)
        OTF_Writer_assignProcess(run.writer, rank + 1, rank / per_stream + 1);
    define(run.writer, run.ranks);
    if (run.slow_process != 0)
        define_collective(run.writer, run.ranks);
    for (uint32_t first = 1; first <= run.ranks; first += per_stream) {
        uint32_t last = first + per_stream - 1;
        write_stream(&run, first, last < run.ranks ? last : run.ranks);
    }
    if (!OTF_Writer_close(run.writer))
        errx(1, "cannot write %s", argv[1]);
    OTF_FileManager_close(files);
    return 0;
}
