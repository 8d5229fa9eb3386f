/* Protobuf's wire format. */
#pragma once

#include "base/bytes.h"
#include "format/nsys/record.h"

enum wire_type : uint8_t {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_DELIMITED = 2,
    WIRE_FIXED32 = 5
};

struct wire {
    const uint8_t *next, *end;
    bool failed; /* the bytes are no message */
};

struct wire_field {
    uint64_t number;
    uint64_t value;    /* of a varint; otherwise 0 */
    struct wire bytes; /* of a length-delimited field; otherwise empty */
};

static inline struct wire wire_from_bytes(const void *bytes, size_t length)
{
    return (struct wire){bytes, .end = (const uint8_t *)bytes + length};
}

static inline struct nsys_text wire_get_text(struct wire wire)
{
    return (struct nsys_text){(const char *)wire.next, (size_t)(wire.end - wire.next)};
}

[[gnu::always_inline]] static inline uint64_t wire_read_varint(struct wire *wire)
{
    if (wire->next < wire->end && *wire->next < 0x80)
        return *wire->next++;
    /* Times and ids take 5 to 7 bytes, which one load decodes with no branch for each. */
    uint64_t word = wire->end - wire->next >= 8 ? load_le64(wire->next) : UINT64_MAX;
    uint64_t last_bytes = ~word & UINT64_C(0x8080808080808080);
    if (last_bytes != 0) {
        wire->next += __builtin_ctzll(last_bytes) / 8 + 1;
        word &= last_bytes ^ (last_bytes - 1);
        word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
        word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
        return (word & UINT64_C(0x000000000fffffff)) | (word & UINT64_C(0x0fffffff00000000)) >> 4;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && wire->next < wire->end; shift += 7) {
        uint8_t byte = *wire->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    wire->failed = true;
    return 0;
}

static inline struct wire wire_read_bytes(struct wire *wire, uint64_t length)
{
    if (length > (uint64_t)(wire->end - wire->next)) {
        wire->failed = true;
        length = 0;
    }
    wire->next += length;
    return (struct wire){wire->next - length, .end = wire->next};
}

/* False at the end, and once `failed` is set. */
[[gnu::always_inline]] static inline bool wire_read_field(struct wire *wire, struct wire_field *field)
{
    if (wire->next == wire->end)
        return false;
    uint64_t tag = wire_read_varint(wire), type = tag & 7;
    *field = (struct wire_field){tag >> 3, .bytes = {wire->next, .end = wire->next}};
    if (type == WIRE_VARINT)
        field->value = wire_read_varint(wire);
    else if (type == WIRE_DELIMITED)
        field->bytes = wire_read_bytes(wire, wire_read_varint(wire));
    else if (type == WIRE_FIXED64 || type == WIRE_FIXED32)
        wire_read_bytes(wire, type == WIRE_FIXED64 ? 8 : 4);
    else
        wire->failed = true;
    wire->failed |= field->number == 0;
    return !wire->failed;
}

/* Moves to the next field with that number. */
static inline bool wire_find_next(struct wire *wire, uint64_t number, struct wire_field *field)
{
    while (wire_read_field(wire, field))
        if (field->number == number)
            return true;
    return false;
}

/* The first field with that number. An absent one has the number 0, the value 0 and no bytes. */
static inline struct wire_field wire_get_field(struct wire message, uint64_t number)
{
    struct wire_field field;
    return wire_find_next(&message, number, &field) ? field
                                                    : (struct wire_field){.bytes = {message.end, .end = message.end}};
}

/* Whether the fields of one level are well formed. */
static inline bool wire_is_message(struct wire message)
{
    for (struct wire_field field; wire_read_field(&message, &field);)
        continue;
    return !message.failed;
}
