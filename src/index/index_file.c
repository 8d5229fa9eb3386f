#include "index/index_file.h"

#include "codec/inflater.h"
#include "io/fully.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* Raise this when the layout, any checkpoint, or the bytes of any view change. */
enum {
    INDEX_VERSION = 25
};

struct header {
    char magic[8];
    uint64_t fingerprint, slots_at, slot_count;
    uint64_t checksum; /* of the fields above and the fences */
};

static_assert(sizeof(struct header) == INDEX_HEADER_SIZE, "the header has no padding");

static struct header header_for(uint64_t slots_at, uint64_t slot_count)
{
    uint64_t build[] = {INDEX_VERSION, sizeof(void *), inflater_fingerprint()};
    return (struct header){.magic = {'T', 'M', 'I', 'N', 'D', 'E', 'X', '\n'},
                           .fingerprint = XXH3_64bits(build, sizeof build),
                           .slots_at = slots_at,
                           .slot_count = slot_count};
}

static uint64_t checksum_of(const struct header *header, const struct index_fence *fences, size_t count)
{
    return XXH3_64bits_withSeed(fences, count * sizeof *fences, XXH3_64bits(header, offsetof(struct header, checksum)));
}

static bool read_fences(struct index_file *file)
{
    struct stat status;
    struct header header;
    /* Saved states are loaded into a decoder, so another user's file is never used. */
    if (fstat(file->fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        !read_fully(file->fd, 0, &header, sizeof header))
        return false;
    struct header expected = header_for(header.slots_at, header.slot_count);
    uint64_t size = (uint64_t)status.st_size;
    if (memcmp(&header, &expected, offsetof(struct header, checksum)) != 0 || header.slots_at > size ||
        header.slot_count > size / sizeof(struct index_slot))
        return false;
    size_t count = howmany(header.slot_count, SLOTS_PER_PAGE);
    file->slots_at = header.slots_at;
    file->slot_count = header.slot_count;
    file->fences.items = calloc(count + 1, sizeof *file->fences.items);
    file->fences.count = count;
    return file->fences.items != nullptr &&
           read_fully(file->fd, header.slots_at + header.slot_count * sizeof(struct index_slot), file->fences.items,
                      count * sizeof *file->fences.items) &&
           checksum_of(&header, file->fences.items, count) == header.checksum;
}

void index_file_open(struct index_file *file, int directory, const char *name)
{
    *file = (struct index_file){.fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)};
    if (file->fd >= 0 && !read_fences(file))
        index_file_close(file);
}

void index_file_close(struct index_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    free(file->fences.items);
    *file = (struct index_file){.fd = -1};
}

void index_file_read_page(const struct index_file *file, size_t number, struct index_page *page)
{
    page->count = MIN(SLOTS_PER_PAGE, file->slot_count - number * SLOTS_PER_PAGE);
    size_t length = page->count * sizeof page->slots[0];
    if (!read_fully(file->fd, file->slots_at + number * sizeof page->slots, page->slots, length) ||
        XXH3_64bits(page->slots, length) != file->fences.items[number].checksum)
        page->count = 0;
}

bool index_file_append_slots(struct index_file *file, const struct index_slot *sorted, size_t count)
{
    for (size_t first = 0; first < count; first += SLOTS_PER_PAGE) {
        struct index_fence *fence = array_push(&file->fences);
        if (fence == nullptr)
            return false;
        *fence = (struct index_fence){sorted[first].name,
                                      XXH3_64bits(sorted + first, MIN(SLOTS_PER_PAGE, count - first) * sizeof *sorted)};
    }
    uint64_t offset = file->slots_at + file->slot_count * sizeof *sorted;
    file->slot_count += count;
    return write_fully(file->fd, offset, sorted, count * sizeof *sorted);
}

bool index_file_finish(const struct index_file *file)
{
    struct header header = header_for(file->slots_at, file->slot_count);
    header.checksum = checksum_of(&header, file->fences.items, file->fences.count);
    return write_fully(file->fd, file->slots_at + file->slot_count * sizeof(struct index_slot), file->fences.items,
                       file->fences.count * sizeof *file->fences.items) &&
           write_fully(file->fd, 0, &header, sizeof header);
}
