/* liblz4 decodes a block only as a whole, and a frame is one block of any size, so this decodes its sequences itself.
 */
#include "format/nsys/frame_stream.h"

constexpr size_t WINDOW_SIZE = 64 * KIB; /* exceeds the distance of any match */
constexpr size_t INPUT_SIZE = 64 * KIB;
constexpr uint8_t EXTENDED_LENGTH = 15;
constexpr uint8_t MIN_MATCH_LENGTH = 4;

struct frame_stream {
    const struct nsys_report *report;
    struct report_frame frame;
    struct error failure; /* the first, if its code is not 0 */
    uint64_t input_offset;
    size_t input_index, input_length;
    uint64_t literal_count, match_length; /* that remain of the current sequence */
    size_t match_distance;
    uint8_t token;
    bool expects_match;
    uint64_t position, item_end; /* in the plain bytes */
    uint8_t input[INPUT_SIZE], window[WINDOW_SIZE];
};

static void set_damage(struct frame_stream *self, const char *cause)
{
    if (self->failure.code == 0)
        self->failure.code =
            error_damage(&self->failure, self->report->reader.file->path, self->frame.offset, "%s", cause);
}

/* False after a failure. */
static bool fill_input(struct frame_stream *self)
{
    const struct entry *file = self->report->reader.file;
    if (self->failure.code == 0 && self->input_index == self->input_length) {
        self->input_index = 0;
        self->input_length = bytes_within(self->frame.end, self->input_offset, INPUT_SIZE);
        self->failure.code = blob_read_exactly(file->blob, file->path, self->input_offset, self->input,
                                               self->input_length, &self->failure);
        self->input_offset += self->input_length;
        if (self->input_length == 0)
            set_damage(self, CORRUPT_BLOCK_CAUSE);
    }
    return self->failure.code == 0;
}

static uint8_t read_input_byte(struct frame_stream *self)
{
    return fill_input(self) ? self->input[self->input_index++] : 0;
}

static uint64_t read_run_length(struct frame_stream *self, uint8_t nibble)
{
    uint64_t length = nibble;
    for (uint8_t byte = UINT8_MAX; nibble == EXTENDED_LENGTH && byte == UINT8_MAX; length += byte)
        byte = read_input_byte(self);
    return length;
}

/* A sequence is a run of literals and then a match. */
static void start_run(struct frame_stream *self)
{
    if (self->expects_match) {
        self->match_distance = read_input_byte(self);
        self->match_distance |= (size_t)read_input_byte(self) << 8;
        self->match_length = read_run_length(self, self->token & EXTENDED_LENGTH) + MIN_MATCH_LENGTH;
        if (self->match_distance == 0 || self->match_distance > self->position)
            set_damage(self, CORRUPT_BLOCK_CAUSE);
    } else {
        self->token = read_input_byte(self);
        self->literal_count = read_run_length(self, self->token >> 4);
    }
    self->expects_match = !self->expects_match;
}

/* Adds at most `capacity` bytes to the window at `index`, and returns their count. */
static size_t decode_run(struct frame_stream *self, size_t index, size_t capacity)
{
    size_t count = 0;
    if (self->match_length > 0) {
        count = MIN(capacity, self->match_length);
        for (size_t next = index, distance = self->match_distance; next < index + count; next++)
            self->window[next] = self->window[(next - distance) % WINDOW_SIZE];
        self->match_length -= count;
    } else if (self->literal_count == 0) {
        start_run(self);
    } else if (fill_input(self)) {
        count = MIN(MIN(capacity, self->literal_count), self->input_length - self->input_index);
        memcpy(self->window + index, self->input + self->input_index, count);
        self->input_index += count;
        self->literal_count -= count;
    }
    return count;
}

/* Skips the bytes if `destination` is nullptr. */
static void decode_bytes(struct frame_stream *self, uint8_t *destination, uint64_t length)
{
    if (length > self->frame.plain_size - self->position)
        set_damage(self, INVALID_MESSAGE_CAUSE);
    for (uint64_t done = 0; done < length && self->failure.code == 0;) {
        size_t index = self->position % WINDOW_SIZE;
        size_t count = decode_run(self, index, MIN(length - done, WINDOW_SIZE - index));
        if (destination != nullptr)
            memcpy(destination + done, self->window + index, count);
        done += count;
        self->position += count;
        if (index + count == WINDOW_SIZE)
            self->failure.code = task_yield(&self->failure);
    }
}

static uint64_t decode_varint(struct frame_stream *self)
{
    uint8_t bytes[10] = {};
    size_t length = 0;
    do
        decode_bytes(self, &bytes[length], 1);
    while (bytes[length++] >= 0x80 && length < sizeof bytes);
    struct wire wire = wire_from_bytes(bytes, length);
    uint64_t value = wire_read_varint(&wire);
    if (wire.failed)
        set_damage(self, INVALID_MESSAGE_CAUSE);
    return value;
}

static int get_failure(const struct frame_stream *self, struct error *err)
{
    if (self->failure.code != 0)
        *err = self->failure;
    return self->failure.code;
}

int frame_stream_open(const struct nsys_report *report, const struct report_frame *frame, struct frame_stream **stream,
                      struct error *err)
{
    struct frame_stream *self = *stream = calloc(1, sizeof *self);
    if (self == nullptr)
        return error_no_memory(err);
    self->report = report;
    self->frame = *frame;
    self->input_offset = frame->data_offset;
    uint64_t message_length = decode_varint(self);
    if (message_length != frame->plain_size - self->position)
        set_damage(self, INVALID_MESSAGE_CAUSE);
    self->item_end = self->position;
    return get_failure(self, err);
}

void frame_stream_close(struct frame_stream *stream)
{
    free(stream);
}

/* Returns the length of what follows the field's header. */
static uint64_t decode_field_header(struct frame_stream *self, uint64_t *tag)
{
    *tag = decode_varint(self);
    uint64_t type = *tag & 7, length = type == WIRE_FIXED64 ? 8 : type == WIRE_FIXED32 ? 4 : 0;
    bool is_known_type = length > 0 || type == WIRE_VARINT || type == WIRE_DELIMITED;
    if (type == WIRE_VARINT)
        decode_varint(self);
    else if (type == WIRE_DELIMITED)
        length = decode_varint(self);
    if (!is_known_type || *tag >> 3 == 0 || length > self->frame.plain_size - self->position)
        set_damage(self, INVALID_MESSAGE_CAUSE);
    return length;
}

bool frame_stream_find_item(struct frame_stream *stream, uint64_t *length, int *rc, struct error *err)
{
    const uint64_t ITEM_TAG = 1 << 3 | WIRE_DELIMITED;
    for (uint64_t tag = 0; *rc == 0 && tag != ITEM_TAG; *rc = get_failure(stream, err)) {
        decode_bytes(stream, nullptr, stream->item_end - stream->position);
        if (stream->position == stream->frame.plain_size) {
            if (stream->literal_count + stream->match_length > 0 ||
                stream->input_offset - (stream->input_length - stream->input_index) != stream->frame.end)
                set_damage(stream, CORRUPT_BLOCK_CAUSE);
            *rc = get_failure(stream, err);
            return false;
        }
        *length = decode_field_header(stream, &tag);
        stream->item_end = stream->position + *length;
    }
    return *rc == 0;
}

int frame_stream_read(struct frame_stream *stream, size_t length, struct buffer *bytes, struct error *err)
{
    uint8_t *destination = buffer_room(bytes, length);
    if (destination == nullptr)
        return error_no_memory(err);
    decode_bytes(stream, destination, length);
    bytes->length += stream->failure.code == 0 ? length : 0;
    return get_failure(stream, err);
}
