#include "table/spill.h"

#include "io/directory.h"
#include "io/fully.h"
#include "io/task.h"
#include "table/chunk.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

constexpr int64_t PAUSE_WHEN_FULL = 10 * SECOND;
constexpr size_t SEGMENT_SIZE = MIB;

struct spill {
    struct report *report;
    char *path;
    int directory, fd;
    struct once made;
    _Atomic int64_t unusable_until;
    pthread_mutex_t lock;       /* guards the rest */
    ARRAY(uint32_t) used_bytes; /* of each segment; the part of it that is yet to be written counts as used */
    ARRAY(size_t) free_segments;
    uint64_t write_offsets[2]; /* by lifetime; at a segment boundary, a new segment is needed */
};

static const char *get_default_directory(void)
{
    const char *chosen = getenv("TMPDIR");
    struct statfs filesystem;
    bool on_disk = chosen != nullptr && statfs(chosen, &filesystem) == 0 && filesystem.f_type != TMPFS_MAGIC &&
                   filesystem.f_type != RAMFS_MAGIC;
    return on_disk ? chosen : "/var/tmp";
}

int spill_new(const char *directory, const char *forbidden, struct report *report, struct spill **made,
              struct error *err)
{
    struct spill *spill = *made = malloc(sizeof *spill);
    if (spill == nullptr)
        return error_no_memory(err);
    *spill = (struct spill){.report = report, .directory = -1, .fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if ((spill->path = path_resolve(directory != nullptr ? directory : get_default_directory())) == nullptr)
        return directory != nullptr ? error_system(err, "%s", directory) : 0;
    /* Opened now, since the mount may come to hide it. */
    errno = EROFS;
    if (!path_is_within(spill->path, forbidden) && (directory == nullptr || directory_make_all(spill->path, 0700)))
        spill->directory = open(spill->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (spill->directory >= 0 || directory == nullptr)
        return 0;
    return errno == EROFS
               ? error_set(err, EROFS, "cannot spill to %s: it is read-only, or within the source", directory)
               : error_system(err, "cannot spill to %s", directory);
}

void spill_free(struct spill *spill)
{
    if (spill == nullptr)
        return;
    if (spill->fd >= 0)
        close(spill->fd);
    if (spill->directory >= 0)
        close(spill->directory);
    free(spill->used_bytes.items);
    free(spill->free_segments.items);
    free(spill->path);
    free(spill);
}

/* Network filesystems have no O_TMPFILE. */
static int create_file(void *context, struct error *err)
{
    struct spill *spill = context;
    char name[UNIQUE_NAME_SIZE];
    if ((spill->fd = directory_create_unique(spill->directory, ".tracemount", ".spill", 0600, name)) < 0)
        return error_system(err, "cannot make a file");
    unlinkat(spill->directory, name, 0);
    return 0;
}

/* This and the next two are called with the lock. Where holes cannot be punched, segments are still reused. */
static void release_range(struct spill *spill, uint64_t offset, size_t length)
{
    for (size_t count; length > 0; offset += count, length -= count) {
        size_t segment = offset / SEGMENT_SIZE;
        count = MIN(length, SEGMENT_SIZE - offset % SEGMENT_SIZE);
        if ((spill->used_bytes.items[segment] -= (uint32_t)count) > 0)
            continue;
        fallocate(spill->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)(segment * SEGMENT_SIZE), SEGMENT_SIZE);
        size_t *free_segment = array_push(&spill->free_segments);
        if (free_segment != nullptr)
            *free_segment = segment;
    }
}

/* Several adjacent segments always come from the end of the file. */
static bool allocate_segments(struct spill *spill, size_t count, uint64_t *offset)
{
    bool is_reused = count == 1 && spill->free_segments.count > 0;
    size_t first = is_reused ? spill->free_segments.items[--spill->free_segments.count] : spill->used_bytes.count;
    for (size_t segment = first; segment < first + count; segment++) {
        if (!is_reused && array_push(&spill->used_bytes) == nullptr)
            return false;
        spill->used_bytes.items[segment] = SEGMENT_SIZE;
    }
    *offset = first * SEGMENT_SIZE;
    return true;
}

static bool allocate_range(struct spill *spill, size_t length, enum spill_lifetime lifetime, uint64_t *offset)
{
    uint64_t *next = &spill->write_offsets[lifetime], previous = *next;
    size_t remaining = -previous % SEGMENT_SIZE;
    if (length > remaining) {
        if (!allocate_segments(spill, howmany(length, SEGMENT_SIZE), next))
            return false;
        release_range(spill, previous, remaining);
    }
    *offset = *next;
    *next += length;
    return true;
}

void spill_release(struct spill *spill, uint64_t offset, size_t length)
{
    pthread_mutex_lock(&spill->lock);
    release_range(spill, offset, length);
    pthread_mutex_unlock(&spill->lock);
}

bool spill_is_writable(const struct spill *spill)
{
    return spill->unusable_until == 0 || monotonic_now() >= spill->unusable_until;
}

bool spill_write(struct spill *spill, const struct buffer *bytes, enum spill_lifetime lifetime, uint64_t *offset)
{
    struct error err;
    if (bytes->failed || !spill_is_writable(spill))
        return false;
    int rc = once_run(&spill->made, create_file, spill, &err);
    pthread_mutex_lock(&spill->lock);
    bool is_allocated = rc == 0 && allocate_range(spill, bytes->length, lifetime, offset);
    pthread_mutex_unlock(&spill->lock);
    if (is_allocated && !write_fully(spill->fd, *offset, bytes->data, bytes->length)) {
        rc = error_system(&err, "cannot write");
        spill_release(spill, *offset, bytes->length);
    }
    if (rc == 0 || rc == EINTR || rc == EWOULDBLOCK)
        return rc == 0 && is_allocated;
    spill->unusable_until = monotonic_now() + PAUSE_WHEN_FULL;
    /* This is about the machine, so no saved result may repeat it. */
    struct report_recorder *recorder = report_swap_recorder(nullptr);
    report_warning(spill->report,
                   "no temporary space in %s (%s); decoding again instead, which is slower (try --spill-dir)",
                   spill->path != nullptr ? spill->path : "/var/tmp", err.text);
    report_swap_recorder(recorder);
    return false;
}

bool spill_read(struct spill *spill, uint64_t offset, void *bytes, size_t length)
{
    return read_fully(spill->fd, offset, bytes, length);
}

bool spill_read_chunk(struct spill *spill, uint64_t *offset, struct buffer *out)
{
    struct chunk_header header;
    if (!spill_read(spill, *offset, &header, sizeof header))
        return false;
    size_t size = sizeof header + header.packed_length;
    uint8_t *chunk = malloc(size);
    bool is_read = chunk != nullptr && spill_read(spill, *offset, chunk, size) &&
                   chunk_unpack(&(struct unpacker){.next = chunk, .left = size}, out);
    free(chunk);
    *offset += is_read ? size : 0;
    return is_read;
}
