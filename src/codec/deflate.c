/* gzip, zip members, finished zlib, and zlib streams that are never finished and end with a flush marker instead.
 *
 * The stateless checkpoints are gzip's starts of members, and zlib's ends of flush markers. A marker's bytes can also
 * occur by chance, and a sync flush writes them without forgetting the history. So a marker counts only if the inflater
 * is between blocks there, and then decodes a whole window with no history: it is on trial until then. */
#include "base/text.h"
#include "codec/deflate_wrapper.h"
#include "codec/inflater.h"
#include "codec/zip.h"
#include "io/task.h"

#include <stdlib.h>

enum {
    MARKER_LENGTH = 4
};
static const char MARKER[] = "\0\0\xff\xff";
static const size_t WINDOW = 32 * KIB, MARKER_SPACING = 256 * KIB, TYPICAL_CHECKPOINT = 14 * KIB;

/* Beside the checksum in the detail of a stateless zlib checkpoint. */
static const uint64_t DETAIL_UNFINISHED = UINT64_C(1) << 32, DETAIL_AFTER_NEWLINE = UINT64_C(1) << 33;

enum phase {
    PHASE_HEADER,
    PHASE_BODY,
    PHASE_TRAILER,
    PHASE_BETWEEN_MEMBERS
};

struct place {
    uint64_t offset, input, detail;
};

/* All that a checkpoint holds beside the inflater's state. */
struct progress {
    uint64_t position;
    uint64_t skip;       /* output to drop, having gone back to a stateless checkpoint */
    uint64_t marker_end; /* of the marker being approached, or 0 */
    struct place stateless, on_trial;
    uint32_t checksum, member_length, signature;
    uint8_t phase;
    bool trial, markers_useless, unfinished, after_newline;
    uint8_t padding[7];
};

struct deflate {
    struct decoder decoder;
    struct inflater *inflater;
    bool is_gzip;
    bool is_zipped; /* as one gzip member, in another wrapper */
    uint64_t file_size;
    uint64_t until; /* in a part, the input past which a stateless checkpoint ends it; otherwise UINT64_MAX */
    struct progress at;
};

static const struct producer_type deflate_type;

static struct deflate *deflate_of(const struct producer *producer)
{
    return CONTAINER_OF(producer, struct deflate, decoder.producer);
}

static bool is_part(const struct deflate *self)
{
    return self->until != UINT64_MAX;
}

static struct place here(const struct deflate *self)
{
    const struct progress *at = &self->at;
    return (struct place){.offset = at->position,
                          .input = input_offset(&self->decoder.input),
                          .detail = at->checksum | (at->unfinished ? DETAIL_UNFINISHED : 0) |
                                    (at->after_newline ? DETAIL_AFTER_NEWLINE : 0)};
}

static void publish_progress(struct deflate *self)
{
    struct producer *producer = &self->decoder.producer;
    const struct progress *at = &self->at;
    producer->stateless.offset = at->stateless.offset;
    producer->stateless.input = at->stateless.input;
    producer->stateless.detail = at->stateless.detail;
    producer->input = input_offset(&self->decoder.input);
    bool divisible = self->is_gzip ? at->phase == PHASE_BODY
                                   : at->unfinished && !at->markers_useless && self->decoder.file.lines.segment == 0;
    producer->divisible_input = divisible && at->stateless.offset > 0 ? self->file_size : 0;
}

static void end_file(struct deflate *self)
{
    self->decoder.producer.ended = true;
    input_seek(&self->decoder.input, self->file_size);
}

/* Several times as fast as memmem(), since compressed bytes are close to random. */
static const uint8_t *find_marker(const uint8_t *bytes, size_t length)
{
    for (const uint8_t *end = bytes + length; end - bytes >= MARKER_LENGTH; bytes++) {
        if ((bytes = memchr(bytes, MARKER[0], (size_t)(end - bytes) - (MARKER_LENGTH - 1))) == nullptr ||
            memcmp(bytes, MARKER, MARKER_LENGTH) == 0)
            return bytes;
    }
    return nullptr;
}

/* Moves the input to the next place before `limit` that looks like a stateless checkpoint. */
static int find_likely_checkpoint(struct deflate *self, uint64_t limit, bool *found, struct error *err)
{
    struct input *input = &self->decoder.input;
    size_t length = self->is_gzip ? GZIP_HEADER_LENGTH : MARKER_LENGTH;
    int rc = 0;
    *found = false;
    while (input_offset(input) < limit && (rc = task_step(err)) == 0 && (rc = input_want(input, length, err)) == 0 &&
           input_available(input) >= length) {
        const uint8_t *match = self->is_gzip ? gzip_find_member(input->next, input_available(input), self->at.signature)
                                             : find_marker(input->next, input_available(input));
        input->next = match != nullptr ? match : input->end - (length - 1);
        if (match != nullptr) {
            *found = input_offset(input) < limit;
            input->next += self->is_gzip ? 0 : length;
            break;
        }
    }
    return rc;
}

static int check_if_unfinished(struct deflate *self, struct error *err)
{
    struct input *input = &self->decoder.input;
    char tail[MARKER_LENGTH] = {1};
    int rc = 0;
    if (!input->at_end)
        rc = blob_read_exactly(input->blob, input->name, self->file_size - sizeof tail, tail, sizeof tail, err);
    else if (input_available(input) >= sizeof tail)
        memcpy(tail, input->end - sizeof tail, sizeof tail);
    /* No Adler-32 ends in ffff, so such a stream has no checksum to compute. */
    self->at.unfinished = memcmp(tail, MARKER, sizeof tail) == 0;
    return rc;
}

static int read_header(struct deflate *self, struct error *err)
{
    struct progress *at = &self->at;
    struct place start = here(self);
    int rc = self->is_zipped ? zip_skip_header(&self->decoder, err)
             : self->is_gzip ? gzip_read_header(&self->decoder, &at->signature, err)
                             : zlib_read_header(&self->decoder, err);
    if (rc == 0 && !self->is_gzip)
        rc = check_if_unfinished(self, err);
    at->checksum = self->is_gzip ? 0 : 1;
    at->member_length = 0;
    at->marker_end = 0;
    at->trial = false;
    at->phase = PHASE_BODY;
    if (rc == 0)
        at->stateless = self->is_gzip ? start : here(self);
    inflater_reset(self->inflater);
    return rc;
}

static int read_trailer(struct deflate *self, struct error *err)
{
    self->at.phase = PHASE_BETWEEN_MEMBERS;
    if (self->is_zipped)
        return zip_finish(&self->decoder, self->at.checksum, self->at.position, err);
    if (self->is_gzip)
        return gzip_read_trailer(&self->decoder, self->at.checksum, self->at.member_length, err);
    if (self->at.unfinished)
        return decoder_damage(&self->decoder, err, "a final block inside an unfinished zlib stream");
    return zlib_read_trailer(&self->decoder, self->at.checksum, err);
}

static int find_next_member(struct deflate *self, struct error *err)
{
    bool more, hidden_member = false;
    int rc = decoder_next_frame(&self->decoder, self->is_gzip ? &codec_gzip : &codec_zlib, &more, err);
    uint64_t offset = input_offset(&self->decoder.input);
    if (rc == 0 && !more && self->is_gzip)
        rc = find_likely_checkpoint(self, self->file_size, &hidden_member, err);
    if (hidden_member)
        return error_damage(err, self->decoder.file.name, offset, "foreign bytes between two gzip members");
    self->at.phase = PHASE_HEADER;
    if (rc == 0 && !more)
        end_file(self);
    self->decoder.producer.ended |= rc == 0 && offset >= self->until;
    return rc;
}

static int end_of_input(struct deflate *self, struct error *err)
{
    const struct progress *at = &self->at;
    struct line_rule lines = self->decoder.file.lines;
    if (!at->unfinished || !inflater_between_blocks(self->inflater))
        return decoder_damage(&self->decoder, err, CUT_PHRASE "the compressed data");
    bool has_text = at->position > 0 || is_part(self);
    if (has_text && !at->after_newline && lines.is_text && (lines.segment == 0 || at->position % lines.segment == 0))
        return decoder_damage(&self->decoder, err, CUT_PHRASE "a line");
    end_file(self);
    return 0;
}

/* How much input to feed, so as to stop at a marker when one is wanted. */
static size_t feed_length(struct deflate *self, bool is_last_input)
{
    struct input *input = &self->decoder.input;
    struct progress *at = &self->at;
    size_t available = input_available(input);
    uint64_t offset = input_offset(input);
    if (self->is_gzip)
        return available;
    bool due = !at->markers_useless && !at->trial && at->position - at->stateless.offset >= MARKER_SPACING;
    if (at->marker_end == 0 && (due || offset >= self->until)) {
        const uint8_t *marker = find_marker(input->next, available);
        if (marker != nullptr)
            at->marker_end = offset + (uint64_t)(marker - input->next) + MARKER_LENGTH;
        else if (!is_last_input)
            return available - (MARKER_LENGTH - 1);
    }
    uint64_t stop = at->marker_end != 0 ? at->marker_end : offset < self->until ? self->until : UINT64_MAX;
    return MIN(available, stop - offset);
}

static void pass_marker(struct deflate *self)
{
    struct progress *at = &self->at;
    bool ends_part = at->marker_end - MARKER_LENGTH >= self->until;
    at->marker_end = 0;
    if (!inflater_between_blocks(self->inflater))
        return;
    self->decoder.producer.ended = ends_part;
    at->on_trial = here(self);
    at->trial = !ends_part;
    inflater_reset(self->inflater);
}

static void give_up_markers(struct deflate *self)
{
    struct progress *at = &self->at;
    at->markers_useless = true;
    at->trial = false;
    at->marker_end = 0;
    at->skip = at->position - at->stateless.offset;
    input_seek(&self->decoder.input, at->stateless.input);
    inflater_reset(self->inflater);
}

static void accept_output(struct deflate *self, struct buffer *out, size_t length)
{
    struct progress *at = &self->at;
    const uint8_t *bytes = out->data + out->length;
    if (self->is_gzip)
        at->checksum = inflater_crc32(at->checksum, bytes, length);
    else if (!at->unfinished)
        at->checksum = inflater_adler32(at->checksum, bytes, length);
    at->after_newline = bytes[length - 1] == '\n';
    at->member_length += (uint32_t)length;
    at->position += length;
    out->length += length;
    if (at->trial && at->position - at->on_trial.offset >= WINDOW) {
        at->stateless = at->on_trial;
        at->trial = false;
    }
}

static int inflate_some(struct deflate *self, struct buffer *out, size_t room, struct error *err)
{
    struct input *input = &self->decoder.input;
    struct producer *producer = &self->decoder.producer;
    struct progress *at = &self->at;
    int rc = input_want(input, MARKER_LENGTH, err);
    if (rc != 0 && rc != ERROR_DAMAGE)
        return rc;
    /* Damage in the blob, as in a member of a cut archive, is returned once the bytes before it are decoded. */
    bool is_last_input = input->at_end || rc == ERROR_DAMAGE;
    struct inflate_call call = {.in = input->next,
                                .in_length = feed_length(self, is_last_input),
                                .out = out->data + out->length,
                                .out_length = at->skip > 0 ? MIN(at->skip, room) : room,
                                .trusted = producer->trusted + at->skip - MIN(producer->trusted, at->position)};
    call.trusted = at->trial ? 0 : call.trusted; /* what was good with a history may not be without */
    enum inflate_result result = inflater_run(self->inflater, &call);
    input->next += call.consumed;
    producer->decoded += call.made + call.repeated;
    if (at->skip > 0)
        at->skip -= call.made;
    else if (call.made > 0)
        accept_output(self, out, call.made);

    if (result == INFLATE_FINISHED) {
        input_seek(input, input_offset(input) - call.overread);
        at->phase = PHASE_TRAILER;
    } else if (result == INFLATE_INVALID && at->trial && !is_part(self)) {
        give_up_markers(self);
    } else if (result == INFLATE_NO_MEMORY) {
        return error_no_memory(err);
    } else if (result != INFLATE_MORE) {
        return decoder_damage(&self->decoder, err, "invalid deflate data");
    } else if (call.consumed + call.made + call.repeated == 0) {
        if (input_available(input) == 0 && is_last_input)
            return inflater_flush(self->inflater) ? 0 : rc != 0 ? rc : end_of_input(self, err);
        if (input_offset(input) != at->marker_end)
            return decoder_damage(&self->decoder, err, "invalid deflate data");
        pass_marker(self);
    }
    return 0;
}

static int deflate_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct deflate *self = deflate_of(producer);
    if (buffer_room(out, want) == nullptr)
        return error_no_memory(err);
    size_t full = out->length + want;
    int rc = 0;
    /* Empty blocks and skipped output must not make one call endless. */
    for (int turns = 0; rc == 0 && !producer->ended && turns < 256; turns++) {
        if (self->at.phase == PHASE_TRAILER)
            rc = read_trailer(self, err);
        else if (self->at.phase == PHASE_BETWEEN_MEMBERS)
            rc = find_next_member(self, err);
        else if (self->at.phase == PHASE_HEADER)
            rc = read_header(self, err);
        else if (out->length < full)
            rc = inflate_some(self, out, full - out->length, err);
        else
            break;
    }
    publish_progress(self);
    return rc == 0 && self->is_zipped ? zip_check_length(&self->decoder, self->at.position, err) : rc;
}

static void deflate_save(struct producer *producer, struct checkpoint *checkpoint)
{
    struct deflate *self = deflate_of(producer);
    buffer_append(&checkpoint->state, &self->at, sizeof self->at);
    uint64_t to_repeat = inflater_save(self->inflater, producer->saves_quickly, &checkpoint->state);
    checkpoint->kind = producer->stateless.kind;
    checkpoint->input = input_offset(&self->decoder.input) - (self->at.phase == PHASE_BODY ? to_repeat : 0);
}

static size_t deflate_footprint(const struct producer *producer)
{
    return sizeof(struct deflate) + inflater_footprint() + deflate_of(producer)->decoder.input.storage.capacity;
}

static void deflate_close(struct producer *producer)
{
    inflater_free(deflate_of(producer)->inflater);
    decoder_free(&deflate_of(producer)->decoder);
}

static void start_without_state(struct deflate *self, uint64_t offset, uint64_t detail)
{
    struct progress *at = &self->at;
    at->position = offset;
    at->checksum = (uint32_t)detail;
    at->unfinished = (detail & DETAIL_UNFINISHED) != 0;
    at->after_newline = (detail & DETAIL_AFTER_NEWLINE) != 0;
    at->phase = self->is_gzip ? PHASE_HEADER : PHASE_BODY;
    at->stateless = here(self);
}

static int start(struct deflate *self, bool is_gzip, const struct checkpoint *from, struct error *err)
{
    struct producer *producer = &self->decoder.producer;
    producer->type = &deflate_type;
    producer->checkpoint_size = TYPICAL_CHECKPOINT;
    self->is_gzip = is_gzip;
    self->until = UINT64_MAX;
    struct blob_size size;
    int rc = blob_measure(self->decoder.file.blob, &size, err);
    if (rc != 0)
        return rc;
    self->file_size = size.good;
    if ((self->inflater = inflater_new()) == nullptr)
        return error_no_memory(err);
    if (from != nullptr && from->state.length > 0) {
        struct unpacker state = checkpoint_unpacker(from);
        unpack_bytes(&state, &self->at, sizeof self->at);
        if (state.failed || !inflater_restore(self->inflater, state.next, state.left))
            return error_no_memory(err);
    } else if (from != nullptr) {
        start_without_state(self, from->offset, from->detail);
    }
    publish_progress(self);
    return 0;
}

static int deflate_open_part(const struct producer *producer, uint64_t from, uint64_t until, struct producer **opened,
                             struct error *err)
{
    const struct deflate *whole = deflate_of(producer);
    struct checkpoint guess = {.input = from, .detail = DETAIL_UNFINISHED * !whole->is_gzip};
    guess.kind = producer->stateless.kind;
    int rc = codec_open(&whole->decoder.file, &guess, opened, err);
    if (rc != 0)
        return rc;
    struct deflate *part = deflate_of(*opened);
    part->until = until;
    part->at.signature = whole->at.signature;
    bool found = from == producer->stateless.input;
    if (!found)
        rc = find_likely_checkpoint(part, until, &found, err);
    if (rc != 0 || !found) {
        deflate_close(*opened);
        *opened = nullptr;
        return rc;
    }
    part->at.on_trial = here(part);
    part->at.trial = !part->is_gzip;
    part->at.stateless = (struct place){0};
    publish_progress(part);
    return 0;
}

static const struct producer_type deflate_type = {.produce = deflate_produce,
                                                  .close = deflate_close,
                                                  .footprint = deflate_footprint,
                                                  .save = deflate_save,
                                                  .open_part = deflate_open_part};

static int gzip_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    return start(deflate_of(&decoder->producer), true, from, err);
}

static int zipped_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    deflate_of(&decoder->producer)->is_zipped = true;
    return gzip_start(decoder, from, err);
}

static int zlib_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    int rc = start(deflate_of(&decoder->producer), false, from, err);
    /* Writers that never finish leave a stream with no content as a file of no bytes. */
    decoder->producer.ended = rc == 0 && deflate_of(&decoder->producer)->file_size == 0;
    return rc;
}

/* A valid header alone proves little: "HK" and "8O" are two, and start plain text. */
static bool zlib_recognises(const uint8_t *start, size_t length)
{
    return zlib_is_header(start, length) && !text_is_plain(start, MIN(length, 16));
}

const struct codec codec_gzip = {.name = "gzip",
                                 .suffix = ".gz",
                                 .rarer_suffix = ".bgz",
                                 .magic = "\x1f\x8b\x08",
                                 .magic_length = 3,
                                 .decoder_size = sizeof(struct deflate),
                                 .start = gzip_start};

const struct codec codec_zip_deflated = {.decoder_size = sizeof(struct deflate), .start = zipped_start};

const struct codec codec_zlib = {.name = "zlib",
                                 .suffix = ".z",
                                 .magic = "\x78\x5e",
                                 .magic_length = 2,
                                 .recognises = zlib_recognises,
                                 .decoder_size = sizeof(struct deflate),
                                 .start = zlib_start};
