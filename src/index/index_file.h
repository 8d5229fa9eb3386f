/* The layout of an index file, in the machine's byte order:
 *
 *     header | each entry's head and body | slots, sorted by name, in pages | one fence for each page
 *
 * Everything is checksummed, and only the header and the fences are read ahead of need. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

struct index_slot {
    uint64_t name, stamp, value;
    uint64_t at; /* of the head, which ends in its checksum and is followed by the body */
    uint32_t body_length;
    uint32_t head_length : 28, state : 4;
};

enum {
    SLOTS_PER_PAGE = 64
};

struct index_page {
    size_t count;
    struct index_slot slots[SLOTS_PER_PAGE];
};

struct index_fence {
    uint64_t first_name, checksum;
};

struct index_file {
    int fd; /* -1 if there is no usable file, which reads as an empty one */
    uint64_t slots_at, slot_count;
    ARRAY(struct index_fence) fences;
};

enum {
    INDEX_HEADER_SIZE = 40
};

/* A file that is missing, damaged, foreign or of another version opens as an empty one. */
void index_file_open(struct index_file *file, int directory, const char *name);
void index_file_close(struct index_file *file);

/* A damaged page reads as an empty one. */
void index_file_read_page(const struct index_file *file, size_t number, struct index_page *page);

/* These two complete a file whose entries end at `slots_at`. Only the last page may have fewer than SLOTS_PER_PAGE
 * slots. False with errno set. */
bool index_file_append_slots(struct index_file *file, const struct index_slot *sorted, size_t count);
bool index_file_finish(const struct index_file *file);
