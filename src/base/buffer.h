/* Growable bytes. A zeroed buffer is empty. After a failed allocation `failed` stays set and the content is
 * incomplete, so a run of appends needs one check at its end. */
#pragma once

#include "base/basics.h"

#include <string.h>

struct buffer {
    uint8_t *data;
    size_t length, capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t more);
[[gnu::format(printf, 2, 3)]] void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_free(struct buffer *buffer);

/* Room for `more` bytes after the content, or nullptr. The caller adds what it wrote to `length`. */
static inline uint8_t *buffer_room(struct buffer *buffer, size_t more)
{
    if ((buffer->data == nullptr || buffer->capacity - buffer->length < more) && !buffer_grow(buffer, more))
        return nullptr;
    return buffer->data + buffer->length;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    uint8_t *room = length > 0 ? buffer_room(buffer, length) : nullptr;
    if (room != nullptr) {
        memcpy(room, bytes, length);
        buffer->length += length;
    }
}

static inline void buffer_append_string(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

/* The content as a C string that lives until the next change; "" after a failure. */
const char *buffer_string(struct buffer *buffer);

/* Reads back what was appended. Reading past the end gives zeros and sets `failed`. */
struct unpacker {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct unpacker unpacker_of(const struct buffer *buffer)
{
    return (struct unpacker){.next = buffer->data, .left = buffer->length};
}

void unpack_bytes(struct unpacker *from, void *bytes, size_t length);

/* Moves past `length` bytes, and gives them to be read by themselves. */
struct unpacker unpack_part(struct unpacker *from, size_t length);

/* Numbers that are mostly small, in as few bytes as each needs. */
void buffer_pack_number(struct buffer *buffer, uint64_t number);
void buffer_pack_numbers(struct buffer *buffer, const uint64_t *numbers, size_t count);
uint64_t unpack_number(struct unpacker *from);

/* A string that was appended with its NUL, in place. */
const char *unpack_string(struct unpacker *from);
