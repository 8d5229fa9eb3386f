#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool buffer_grow(struct buffer *buffer, size_t more)
{
    size_t capacity = MAX(buffer->length + more, buffer->capacity + buffer->capacity / 2 + 64);
    uint8_t *data = more < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : nullptr;
    if (data == nullptr) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t needed = 128;;) {
        char *room = (char *)buffer_room(buffer, needed);
        if (room == nullptr)
            return;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(room, needed, format, arguments);
        va_end(arguments);
        if (length < 0 || (size_t)length < needed) {
            buffer->failed |= length < 0;
            buffer->length += (size_t)MAX(length, 0);
            return;
        }
        needed = (size_t)length + 1;
    }
}

const char *buffer_string(struct buffer *buffer)
{
    uint8_t *end = buffer_room(buffer, 1);
    if (end == nullptr || buffer->failed)
        return "";
    *end = '\0';
    return (const char *)buffer->data;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

struct unpacker unpack_part(struct unpacker *from, size_t length)
{
    struct unpacker part = {
        .next = from->next, .left = length <= from->left ? length : 0, .failed = length > from->left};
    from->failed |= part.failed;
    if (part.left > 0)
        from->next += part.left;
    from->left -= part.left;
    return part;
}

void unpack_bytes(struct unpacker *from, void *bytes, size_t length)
{
    struct unpacker part = unpack_part(from, length);
    if (part.failed)
        memset(bytes, 0, length);
    else if (length > 0)
        memcpy(bytes, part.next, length);
}

void buffer_pack_numbers(struct buffer *buffer, const uint64_t *numbers, size_t count)
{
    uint8_t *room = buffer_room(buffer, 10 * count), *at = room;
    for (size_t i = 0; room != nullptr && i < count; i++) {
        uint64_t number = numbers[i];
        for (; number >= 0x80; number >>= 7)
            *at++ = (uint8_t)(number | 0x80);
        *at++ = (uint8_t)number;
    }
    buffer->length += room != nullptr ? (size_t)(at - room) : 0;
}

void buffer_pack_number(struct buffer *buffer, uint64_t number)
{
    buffer_pack_numbers(buffer, &number, 1);
}

uint64_t unpack_number(struct unpacker *from)
{
    uint64_t number = 0;
    for (size_t length = 0; length < MIN(from->left, 10); length++) {
        number |= (uint64_t)(from->next[length] & 0x7f) << 7 * length;
        if (from->next[length] < 0x80) {
            from->next += length + 1;
            from->left -= length + 1;
            return number;
        }
    }
    from->left = 0;
    from->failed = true;
    return 0;
}

const char *unpack_string(struct unpacker *from)
{
    const uint8_t *text = from->next, *end = from->left > 0 ? memchr(text, '\0', from->left) : nullptr;
    from->failed |= end == nullptr;
    if (end == nullptr)
        return "";
    from->left -= (size_t)(end - text) + 1;
    from->next = end + 1;
    return (const char *)text;
}
