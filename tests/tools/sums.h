/* A count and a checksum of each process's records, in their order: equal for a merged trace and for its parts. */
#ifndef TESTS_TOOLS_SUMS_H
#define TESTS_TOOLS_SUMS_H

#include <zlib.h>

#include "tool.h"

enum {
    PROCESS_LIMIT = 1 << 16
};

struct sum {
    unsigned long records;
    unsigned long crc;
};

static struct sum sums[PROCESS_LIMIT];

static inline void add_to_sum(uint64_t process, const void *record, size_t size)
{
    if (process >= PROCESS_LIMIT)
        errx(1, "a record of no process, or of one beyond %d", PROCESS_LIMIT);
    sums[process].records++;
    sums[process].crc = crc32_z(sums[process].crc, record, size);
}

static inline void print_sums(void)
{
    for (int process = 0; process < PROCESS_LIMIT; process++)
        if (sums[process].records > 0)
            printf("%d\t%lu\t%08lx\n", process, sums[process].records, sums[process].crc);
}

#endif
