#include "format/otf2/mended.h"

#include "format/otf2/chunks.h"
#include "source/salvage.h"

static const uint8_t END_MARK[] = {OTF2_END_OF_FILE, 1};
static const uint8_t EMPTY_HEADER[OTF2_HEADER_SIZE] = {OTF2_CHUNK_MARK, OTF2_LITTLE_ENDIAN, 1};

struct mended {
    struct blob blob;
    struct blob *whole;
    const char *name;
    struct report *report;
    uint64_t chunk_size;
    bool holds_events;
    struct once studied;
    bool is_cut;
    uint64_t last_chunk, records_end; /* offsets */
    uint8_t header[OTF2_HEADER_SIZE]; /* of the last chunk, counting only the events that are kept */
};

static void uncount_events(uint8_t *header, uint64_t lost)
{
    uint8_t *last = header + OTF2_HEADER_SIZE - sizeof(uint64_t);
    bool is_big_endian = header[1] == OTF2_BIG_ENDIAN;
    uint64_t number = (is_big_endian ? load_be64(last) : load_le64(last)) - lost;
    for (unsigned i = 0; i < sizeof number; i++)
        last[is_big_endian ? sizeof number - 1 - i : i] = (uint8_t)(number >> 8 * i);
}

/* Gives ERROR_DAMAGE unless it comes to the end mark, and sets `records_end` if the chunk has any records. */
static int read_last_chunk(struct mended *self, struct error *err)
{
    struct otf2_file file = {
        .place.chunk_end = self->last_chunk, .chunk_size = self->chunk_size, .holds_events = self->holds_events};
    struct otf2_record record;
    uint64_t lost = 0;
    int rc;
    input_init(&file.input, self->whole, self->name, self->last_chunk, 64 * KIB);
    while ((rc = otf2_read_any(&file, &record, err)) == 0 && record.type != OTF2_END_OF_FILE) {
        self->records_end = input_offset(&file.input);
        lost = self->holds_events ? file.place.events_left : 0;
    }
    input_free(&file.input);
    if (rc != ERROR_DAMAGE || self->records_end == 0)
        return rc;
    struct error failure;
    if ((rc = blob_read_exactly(self->whole, self->name, self->last_chunk, self->header, OTF2_HEADER_SIZE, &failure)) !=
        0)
        *err = failure;
    uncount_events(self->header, lost);
    return rc != 0 ? rc : ERROR_DAMAGE;
}

static int study(void *context, struct error *err)
{
    struct mended *self = context;
    struct blob_size size;
    int rc = blob_measure(self->whole, &size, err);
    if (rc != 0)
        return rc;
    memcpy(self->header, EMPTY_HEADER, sizeof self->header);
    self->records_end = 0;
    self->last_chunk = size.good - size.good % self->chunk_size;
    while ((rc = read_last_chunk(self, err)) == ERROR_DAMAGE && self->records_end == 0 && self->last_chunk > 0)
        self->last_chunk -= self->chunk_size;
    if (!(self->is_cut = rc == ERROR_DAMAGE))
        return rc;
    report_unrecorded_damage(self->report, err->text);
    salvage_tell(self->report, self->name, self->records_end, size.good);
    self->records_end = MAX(self->records_end, OTF2_HEADER_SIZE);
    return 0;
}

static int mended_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    struct mended *self = CONTAINER_OF(blob, struct mended, blob);
    int rc = once_run(&self->studied, study, self, err);
    if (rc != 0 || !self->is_cut)
        return rc != 0 ? rc : blob_measure(self->whole, size, err);
    *size = (struct blob_size){.good = self->records_end + sizeof END_MARK};
    return 0;
}

/* Puts what a read at `offset` covers of a patch at `start` into its bytes. */
static void overlay(uint8_t *bytes, uint64_t offset, size_t length, const uint8_t *patch, uint64_t start, size_t size)
{
    uint64_t from = MAX(offset, start), to = MIN(offset + length, start + size);
    if (from < to)
        memcpy(bytes + (from - offset), patch + (from - start), to - from);
}

static int mended_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct mended *self = CONTAINER_OF(blob, struct mended, blob);
    *got = 0;
    int rc = once_run(&self->studied, study, self, err);
    if (rc != 0 || !self->is_cut)
        return rc != 0 ? rc : blob_read(self->whole, offset, bytes, length, got, err);
    size_t stored = self->records_end > OTF2_HEADER_SIZE ? bytes_within(self->records_end, offset, length) : 0;
    if (stored > 0 && (rc = blob_read_exactly(self->whole, self->name, offset, bytes, stored, err)) != 0)
        return rc;
    *got = bytes_within(self->records_end + sizeof END_MARK, offset, length);
    overlay(bytes, offset, *got, self->header, self->last_chunk, sizeof self->header);
    overlay(bytes, offset, *got, END_MARK, self->records_end, sizeof END_MARK);
    return 0;
}

static void mended_prepare(struct blob *blob, uint64_t length, enum expectation expectation)
{
    blob_prepare(CONTAINER_OF(blob, struct mended, blob)->whole, length, expectation);
}

struct blob *otf2_mended_new(struct arena *arena, struct report *report, struct blob *blob, const char *name,
                             uint64_t chunk_size, bool holds_events)
{
    static const struct blob_type type = {.measure = mended_measure, .read = mended_read, .prepare = mended_prepare};
    struct mended *self = arena_alloc(arena, sizeof *self);
    if (self == nullptr)
        return nullptr;
    *self = (struct mended){{&type}, blob, name, report, chunk_size, .holds_events = holds_events};
    return &self->blob;
}
