/* OTF2's encoding: files that are rows of chunks, the records in those, and the numbers in a record. */
#pragma once

#include "base/bytes.h"
#include "io/input.h"

constexpr uint32_t OTF2_UNDEFINED = UINT32_MAX;

constexpr size_t OTF2_HEADER_SIZE = 18; /* of a chunk */

enum otf2_marker : uint8_t {
    OTF2_CHUNK_MARK = 0x03,
    OTF2_LITTLE_ENDIAN = 0x42,
    OTF2_BIG_ENDIAN = 0x23,
    /* Types that are no events or definitions. The last two are so only in a file of events. */
    OTF2_END_OF_CHUNK = 0,
    OTF2_END_OF_FILE = 2,
    OTF2_TIME = 5,
    OTF2_ATTRIBUTES = 6,
};

/* What is left of a record. Reading past its end gives zeros, and sets `failed`. Eight bytes after it can be loaded. */
struct otf2_body {
    const uint8_t *next, *end;
    bool is_big_endian, failed;
};

static inline size_t otf2_left(const struct otf2_body *body)
{
    return (size_t)(body->end - body->next);
}

static inline uint64_t otf2_fail(struct otf2_body *body)
{
    body->failed = true;
    body->next = body->end;
    return 0;
}

/* `length` is at most 8. */
static inline uint64_t otf2_plain(struct otf2_body *body, unsigned length)
{
    if (otf2_left(body) < length)
        return otf2_fail(body);
    const uint8_t *at = body->next;
    unsigned half_unused = 32 - 4 * length; /* one shift could be by 64 */
    body->next += length;
    return body->is_big_endian ? load_be64(at) >> half_unused >> half_unused
                               : load_le64(at) & UINT64_MAX >> half_unused >> half_unused;
}

static inline uint8_t otf2_byte(struct otf2_body *body)
{
    return body->next < body->end ? *body->next++ : (uint8_t)otf2_fail(body);
}

static inline uint64_t otf2_compressed(struct otf2_body *body, unsigned longest)
{
    uint8_t length = otf2_byte(body);
    return length <= longest ? otf2_plain(body, length) : length == UINT8_MAX ? UINT64_MAX : otf2_fail(body);
}

static inline uint32_t otf2_u32(struct otf2_body *body)
{
    return (uint32_t)otf2_compressed(body, 4);
}

static inline uint64_t otf2_u64(struct otf2_body *body)
{
    return otf2_compressed(body, 8);
}

/* In place. */
const char *otf2_string(struct otf2_body *body);

/* All that it takes to go on from the input's offset. */
struct otf2_place {
    uint64_t chunk_end;
    uint64_t events_left; /* in the chunk, as its header has it */
    uint64_t time;        /* as it is stored */
    bool is_big_endian;
};

struct otf2_file {
    struct input input;
    struct otf2_place place;
    uint64_t chunk_size;
    bool holds_events;
};

/* It lasts until the file is next used. */
struct otf2_record {
    const uint8_t *start;
    struct otf2_body body;
    uint8_t type;
};

/* Gives the next event or definition, or OTF2_END_OF_FILE. */
[[nodiscard]] int otf2_read_any(struct otf2_file *file, struct otf2_record *record, struct error *err);

static inline bool otf2_has_no_length(uint8_t type)
{
    enum {
        TYPES = 1 << 12 | 1 << 13 | 1 << 16 | 1 << 17 | 1 << 20 | 1 << 21 | 1 << 24 | 1 << 28 | 1 << 29 | 1 << 30
    };
    return type < 32 && (TYPES >> type & 1);
}

/* The same for events. It takes the usual case itself: perhaps a time, and then a short event, far from any end. */
[[nodiscard]] static inline int otf2_read_event(struct otf2_file *file, struct otf2_record *record, struct error *err)
{
    static const size_t LONGEST = 9 + 2 + UINT8_MAX;
    struct input *input = &file->input;
    struct otf2_place *place = &file->place;
    const uint8_t *at = input->next;
    if (input_available(input) < LONGEST || input_offset(input) + LONGEST > place->chunk_end)
        return otf2_read_any(file, record, err);
    if (*at == OTF2_TIME) {
        place->time = place->is_big_endian ? load_be64(at + 1) : load_le64(at + 1);
        input->next = at += 9;
    }
    if (at[0] <= OTF2_ATTRIBUTES || at[1] == UINT8_MAX)
        return otf2_read_any(file, record, err);
    input->next = at + 2 + at[1];
    *record = (struct otf2_record){
        at, {at + 2 - otf2_has_no_length(at[0]), input->next, .is_big_endian = place->is_big_endian}, at[0]};
    place->events_left--;
    return 0;
}

/* So that the event which was read last comes again. */
static inline void otf2_unread_event(struct otf2_file *file, const struct otf2_record *record)
{
    file->input.next = record->start;
    file->place.events_left++;
}

/* For a record whose body has failed. */
[[nodiscard]] int otf2_malformed(const struct otf2_file *file, const struct otf2_record *record, struct error *err);

/* After damage: the next chunk is a sure start. False if there is none. */
bool otf2_skip_chunk(struct otf2_file *file);
