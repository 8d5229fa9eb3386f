/* The slots of an index that is being written, partitioned by the high bits of their names, so that only one partition
 * at a time needs to be in memory. The others are in an unlinked temporary file. One thread at a time. */
#pragma once

#include "index/index_file.h"

constexpr unsigned SLOT_PARTITION_BITS = 6;
constexpr size_t SLOT_PARTITION_COUNT = 1 << SLOT_PARTITION_BITS;

typedef ARRAY(struct index_slot) slot_array;

/* Set `fd` to -1. The partitions start zeroed. */
struct slot_set {
    int directory; /* of the temporary file */
    const char *prefix;
    int fd;
    uint64_t file_size;
    struct slot_partition {
        ARRAY(uint64_t) batch_offsets; /* in the file */
        slot_array buffered;
    } partitions[SLOT_PARTITION_COUNT];
};

/* Partitions are in the order of their names. */
static inline size_t slot_set_get_partition(uint64_t name)
{
    return name >> (64 - SLOT_PARTITION_BITS);
}

/* False with errno set. */
bool slot_set_add(struct slot_set *set, const struct index_slot *slot);

/* Appends the slots of one partition, in the order in which they were added. False with errno set. */
bool slot_set_load(const struct slot_set *set, size_t partition_index, slot_array *slots);

void slot_set_free(struct slot_set *set);
