#include "source/salvage.h"

#include "io/input.h"

struct salvaged {
    struct blob blob;
    struct blob *whole, *stand_in;
    const char *name;
    const struct framing *framing;
    struct report *report;
    uint64_t size;
    struct once measured, considered;
    bool stands_in;
};

/* Any other file is taken for lines if it looks like text, and only if it is damaged. */
static bool must_end_a_line(const struct framing *framing)
{
    return framing->lines.is_text && framing->lines.segment == 0;
}

/* Leaves *size alone if the data is no text, or is one endless line. */
static int find_last_line_end(const struct salvaged *self, uint64_t *size, struct error *err)
{
    char piece[16 * KIB];
    uint64_t end = *size;
    while (end > 0 && *size - end < LINE_LIMIT) {
        size_t length = MIN(end, sizeof piece);
        int rc = blob_read_exactly(self->whole, self->name, end -= length, piece, length, err);
        if (rc != 0 || (!must_end_a_line(self->framing) && memchr(piece, '\0', length) != nullptr))
            return rc;
        const char *newline = memrchr(piece, '\n', length);
        if (newline != nullptr) {
            *size = end + (uint64_t)(newline - piece) + 1;
            return 0;
        }
    }
    *size = must_end_a_line(self->framing) && end == 0 ? 0 : *size;
    return 0;
}

static int consider_stand_in(void *context, struct error *err)
{
    struct salvaged *self = context;
    char start[FRAMING_BLANK_LIMIT];
    size_t got = 0;
    int rc = self->size < sizeof start ? blob_read(self->whole, 0, start, self->size, &got, err) : 0;
    self->stands_in = rc == 0 && self->size < sizeof start && self->framing->is_blank(start, got);
    if (self->stands_in)
        report_warning(self->report, "%s: supplied a stand-in for this empty stream", self->name);
    return rc;
}

void salvage_tell(struct report *report, const char *name, uint64_t kept, uint64_t readable)
{
    report_warning(report, "%s: salvaged %" PRIu64 " bytes, and dropped %" PRIu64 " more that could be read", name,
                   kept, readable - kept);
}

static int find_size(void *context, struct error *err)
{
    struct salvaged *self = context;
    struct blob_size size;
    int rc = blob_measure(self->whole, &size, err);
    if (rc != 0)
        return rc;
    self->size = size.good;
    if (self->framing->find_last_end != nullptr)
        rc = self->framing->find_last_end(self->whole, self->name, &self->size, err);
    else if (must_end_a_line(self->framing) || size.damaged)
        rc = find_last_line_end(self, &self->size, err);
    if (rc == 0 && self->size < size.good) {
        error_damage(err, self->name, size.good, "the file ends inside a record");
        report_unrecorded_damage(self->report, err->text);
    }
    if (rc == 0 && (size.damaged || self->size < size.good))
        salvage_tell(self->report, self->name, self->size, size.good);
    return rc;
}

static int settle(struct salvaged *self, struct error *err)
{
    int rc = once_run(&self->measured, find_size, self, err);
    return rc != 0 || self->stand_in == nullptr ? rc : once_run(&self->considered, consider_stand_in, self, err);
}

static int salvaged_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    struct salvaged *self = CONTAINER_OF(blob, struct salvaged, blob);
    int rc = settle(self, err);
    if (rc != 0 || self->stands_in)
        return rc != 0 ? rc : blob_measure(self->stand_in, size, err);
    *size = (struct blob_size){.good = self->size};
    return 0;
}

static int salvaged_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct salvaged *self = CONTAINER_OF(blob, struct salvaged, blob);
    int rc = settle(self, err);
    if (rc != 0 || self->stands_in)
        return rc != 0 ? rc : blob_read(self->stand_in, offset, bytes, length, got, err);
    return blob_read(self->whole, offset, bytes, bytes_within(self->size, offset, length), got, err);
}

static void salvaged_prepare(struct blob *blob, uint64_t length, enum expectation expectation)
{
    blob_prepare(CONTAINER_OF(blob, struct salvaged, blob)->whole, length, expectation);
}

struct blob *salvage_wrap(struct arena *arena, struct report *report, struct blob *blob, const char *name,
                          const struct framing *framing)
{
    static const struct blob_type type = {
        .measure = salvaged_measure, .read = salvaged_read, .prepare = salvaged_prepare};
    struct salvaged *self = arena_alloc(arena, sizeof *self);
    if (self == nullptr)
        return nullptr;
    *self = (struct salvaged){.blob = {&type}, .whole = blob, .name = name, .report = report, .framing = framing};
    return &self->blob;
}

void salvage_set_stand_in(struct blob *wrapped, struct blob *stand_in)
{
    CONTAINER_OF(wrapped, struct salvaged, blob)->stand_in = stand_in;
}

int salvage_catalog(struct catalog *catalog, struct error *err)
{
    CATALOG_EACH(number, catalog) {
        struct entry *entry = catalog_entry(catalog, number);
        const struct framing *framing = catalog->framing_of(entry->name);
        bool is_flawed = entry->file != nullptr && entry->file->type->is_flawed;
        if (entry->blob != nullptr &&
            (entry_decoded(entry) != nullptr || is_flawed || must_end_a_line(framing) ||
             framing->find_last_end != nullptr) &&
            (entry->blob = salvage_wrap(&catalog->names, catalog->report, entry->blob, entry->path, framing)) ==
                nullptr)
            return error_no_memory(err);
    }
    return 0;
}
