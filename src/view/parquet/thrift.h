/* Writes Thrift's compact protocol, in which Parquet's headers and footer are. Fields come in the order of their ids,
 * which are at most 15 apart. */
#pragma once

#include "base/buffer.h"

enum thrift_type : uint8_t {
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12
};

/* A struct that is being written. */
struct thrift_struct {
    struct buffer *out;
    unsigned last_id;
};

static inline void thrift_append_byte(struct buffer *out, unsigned value)
{
    buffer_append(out, &(uint8_t){(uint8_t)value}, 1);
}

/* As a zigzag varint. */
static inline void thrift_append_integer(struct buffer *out, int64_t value)
{
    buffer_pack_number(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline void thrift_append_binary(struct buffer *out, const void *bytes, size_t length)
{
    buffer_pack_number(out, length);
    buffer_append(out, bytes, length);
}

static inline void thrift_begin_field(struct thrift_struct *parent, unsigned id, enum thrift_type type)
{
    thrift_append_byte(parent->out, (id - parent->last_id) << 4 | type);
    parent->last_id = id;
}

static inline void thrift_add_i32(struct thrift_struct *parent, unsigned id, size_t value)
{
    thrift_begin_field(parent, id, THRIFT_I32);
    thrift_append_integer(parent->out, (int64_t)value);
}

static inline void thrift_add_i64(struct thrift_struct *parent, unsigned id, uint64_t value)
{
    thrift_begin_field(parent, id, THRIFT_I64);
    thrift_append_integer(parent->out, (int64_t)value);
}

static inline void thrift_add_binary(struct thrift_struct *parent, unsigned id, const void *bytes, size_t length)
{
    thrift_begin_field(parent, id, THRIFT_BINARY);
    thrift_append_binary(parent->out, bytes, length);
}

/* The caller appends the `count` elements. */
static inline void thrift_begin_list(struct thrift_struct *parent, unsigned id, enum thrift_type type, size_t count)
{
    thrift_begin_field(parent, id, THRIFT_LIST);
    thrift_append_byte(parent->out, (unsigned)MIN(count, 15U) << 4 | type);
    if (count >= 15)
        buffer_pack_number(parent->out, count);
}

static inline struct thrift_struct thrift_begin_struct(struct thrift_struct *parent, unsigned id)
{
    thrift_begin_field(parent, id, THRIFT_STRUCT);
    return (struct thrift_struct){.out = parent->out};
}

static inline void thrift_end_struct(struct thrift_struct *ended)
{
    thrift_append_byte(ended->out, 0);
}
