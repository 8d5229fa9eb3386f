/* Seeded HPCToolkit samples, and the layouts that hold them. */
#ifndef TESTS_TOOLS_HPCTRACE_H
#define TESTS_TOOLS_HPCTRACE_H

#include "tool.h"

#define FIRST_TIME 1600000000000000000ULL
#define MEGATRACE_MARKER 0xFFFFFFFFDEADF00D

enum {
    TRACE_HEADER = 32,
    RECORD = 12,
    LONGEST_GAP = 5000000,
    MEGATRACE_HEADER = 8,
    MEGATRACE_ROW = 16,
    HAS_RANKS = 1,
    HAS_THREADS = 2,
    /* The call tree: main calls each phase, and a phase calls its own kernels. Samples fall in the kernels. */
    PHASES = 10,
    KERNELS_PER_PHASE = 10,
    KERNELS = PHASES * KERNELS_PER_PHASE
};

/* Line N of a database is rank N / threads and thread N % threads, and has the samples of seed N. */
struct database {
    const char *folder;
    uint64_t threads;
    uint64_t lines;
    uint64_t records;
};

/* From DIR RANKS THREADS RECORDS. */
static inline struct database database_arguments(char **words)
{
    uint64_t threads = number_argument(words[2], 1);
    return (struct database){words[0], threads, number_argument(words[1], 1) * threads, number_argument(words[3], 0)};
}

static inline uint64_t latest_time(const struct database *database)
{
    return FIRST_TIME + database->records * LONGEST_GAP;
}

static inline unsigned kernel_id(uint64_t kernel)
{
    return 1 + 2 * (unsigned)kernel;
}

static inline void put_samples(uint64_t seed, uint64_t records, enum byte_order order)
{
    uint64_t nanoseconds = FIRST_TIME;
    for (uint64_t i = 0; i < records; i++) {
        unsigned char record[RECORD];
        nanoseconds += 1000 * (1 + random_below(&seed, LONGEST_GAP / 1000));
        store(store(record, nanoseconds, 8, order), kernel_id(random_below(&seed, KERNELS)), 4, order);
        put_bytes(record, sizeof record);
    }
}

static inline void put_trace_header(void)
{
    put_string("HPCRUN-trace______01.01b");
    put_big_endian(0, 8);
}

static inline void put_hpctrace(uint64_t seed, uint64_t records)
{
    put_trace_header();
    put_samples(seed, records, BIG);
}

static inline void put_megatrace_row(uint64_t rank, uint64_t thread, uint64_t offset)
{
    put_big_endian(rank, 4);
    put_big_endian(thread, 4);
    put_big_endian(offset, 8);
}

#endif
