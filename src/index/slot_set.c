#include "index/slot_set.h"

#include "index/cache_dir.h"
#include "io/directory.h"
#include "io/fully.h"

#include <errno.h>
#include <unistd.h>

constexpr size_t SLOTS_PER_BATCH = 512;
constexpr size_t BATCH_SIZE = SLOTS_PER_BATCH * sizeof(struct index_slot);

static bool create_file(struct slot_set *set)
{
    char name[UNIQUE_NAME_SIZE];
    if ((set->fd = directory_create_unique(set->directory, set->prefix, UNFINISHED_SUFFIX, 0600, name)) < 0)
        return false;
    unlinkat(set->directory, name, 0);
    return true;
}

static bool write_batch(struct slot_set *set, struct slot_partition *partition)
{
    if ((set->fd < 0 && !create_file(set)) ||
        !write_fully(set->fd, set->file_size, partition->buffered.items, BATCH_SIZE))
        return false;
    uint64_t *offset = array_push(&partition->batch_offsets);
    if (offset == nullptr)
        return false;
    *offset = set->file_size;
    set->file_size += BATCH_SIZE;
    partition->buffered.count = 0;
    return true;
}

static bool append_slots(slot_array *slots, const struct index_slot *added, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct index_slot *slot = array_push(slots);
        if (slot == nullptr)
            return false;
        *slot = added[i];
    }
    return true;
}

bool slot_set_add(struct slot_set *set, const struct index_slot *slot)
{
    struct slot_partition *partition = &set->partitions[slot_set_get_partition(slot->name)];
    return (partition->buffered.count < SLOTS_PER_BATCH || write_batch(set, partition)) &&
           append_slots(&partition->buffered, slot, 1);
}

bool slot_set_load(const struct slot_set *set, size_t partition_index, slot_array *slots)
{
    const struct slot_partition *partition = &set->partitions[partition_index];
    ARRAY_EACH(offset, &partition->batch_offsets) {
        struct index_slot batch[SLOTS_PER_BATCH];
        if (!read_fully(set->fd, *offset, batch, BATCH_SIZE) || !append_slots(slots, batch, SLOTS_PER_BATCH))
            return false;
    }
    return append_slots(slots, partition->buffered.items, partition->buffered.count);
}

void slot_set_free(struct slot_set *set)
{
    if (set->fd >= 0)
        close(set->fd);
    for (size_t i = 0; i < SLOT_PARTITION_COUNT; i++) {
        free(set->partitions[i].batch_offsets.items);
        free(set->partitions[i].buffered.items);
    }
}
