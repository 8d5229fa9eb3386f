/* Loose traces as the experiment.mt that upstream's merger would write. hpcviewer needs that file, and cannot make it
 * in a read-only directory. */
#include "base/bytes.h"
#include "format/hpctoolkit/hpctoolkit.h"

#include <stdlib.h>

struct part {
    uint64_t offset;
    uint32_t entry;
    bool damaged;
};

struct merger {
    struct blob blob;
    struct trace *trace;
    ARRAY(struct part) parts; /* in the byte order of their names */
    struct once laid_out;
    struct buffer index;
    struct blob_size size; /* ends with the first damaged part, if there is one */
};

static struct blob *blob_of(const struct merger *merger, size_t part)
{
    return catalog_entry(&merger->trace->catalog, merger->parts.items[part].entry)->blob;
}

/* Leaves the part's size in its offset. */
static int measure_part(void *context, size_t part, struct error *err)
{
    struct merger *merger = context;
    struct blob_size size = {0};
    int rc = blob_measure(blob_of(merger, part), &size, err);
    merger->parts.items[part].offset = size.good;
    merger->parts.items[part].damaged = size.damaged;
    return rc;
}

static int lay_out(void *context, struct error *err)
{
    struct merger *merger = context;
    size_t count = merger->parts.count;
    uint64_t offset = MEGATRACE_HEADER_SIZE + count * MEGATRACE_ROW_SIZE;
    uint8_t *index = buffer_room(&merger->index, offset);
    int rc = index != nullptr ? workers_for_each(merger->trace->workers, count, 0, measure_part, merger, err)
                              : error_no_memory(err);
    if (rc != 0)
        return rc;
    merger->index.length = offset;
    uint32_t type = 0;
    for (size_t i = 0; i < count; i++) {
        struct part *part = &merger->parts.items[i];
        uint8_t *row = index + MEGATRACE_HEADER_SIZE + i * MEGATRACE_ROW_SIZE;
        uint32_t rank, thread;
        loose_parse_name(catalog_entry(&merger->trace->catalog, part->entry)->name, &rank, &thread);
        type |= (rank != 0 ? 1U : 0) | (thread != 0 ? 2U : 0);
        store_be32(row, rank);
        store_be32(row + 4, thread);
        store_be64(row + 8, offset);
        uint64_t size = part->offset;
        part->offset = offset;
        offset += size;
        if (!merger->size.damaged)
            merger->size = (struct blob_size){.good = offset, .damaged = part->damaged};
        merger->parts.count = part->damaged ? MIN(merger->parts.count, i + 1) : merger->parts.count;
    }
    store_be32(index, type);
    store_be32(index + 4, (uint32_t)count);
    merger->size.good += merger->size.damaged ? 0 : MEGATRACE_MARKER_SIZE;
    return 0;
}

static int merger_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    struct merger *merger = CONTAINER_OF(blob, struct merger, blob);
    int rc = once_run(&merger->laid_out, lay_out, merger, err);
    if (rc == 0)
        *size = merger->size;
    return rc;
}

static int merger_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct merger *merger = CONTAINER_OF(blob, struct merger, blob);
    int rc = once_run(&merger->laid_out, lay_out, merger, err);
    for (size_t count = 1; rc == 0 && *got < length && count > 0; *got += count) {
        uint64_t at = offset + *got,
                 marker_at = merger->size.damaged ? UINT64_MAX : merger->size.good - MEGATRACE_MARKER_SIZE;
        struct constant fixed;
        struct blob *piece = &fixed.blob;
        if (at < merger->index.length) {
            constant_init(&fixed, merger->index.data, merger->index.length);
        } else if (at >= marker_at) {
            constant_init(&fixed, MEGATRACE_MARKER, MEGATRACE_MARKER_SIZE);
            at -= marker_at;
        } else {
            size_t part = array_count_up_to(&merger->parts, at) - 1;
            piece = blob_of(merger, part);
            at -= merger->parts.items[part].offset;
        }
        rc = blob_read(piece, at, (char *)bytes + *got, length - *got, &count, err);
    }
    return rc;
}

int merger_provide(struct hpctoolkit *database, struct error *err)
{
    static const struct blob_type type = {.measure = merger_measure, .read = merger_read};
    struct catalog *catalog = &database->trace->catalog;
    struct merger *merger = database->merger = calloc(1, sizeof *merger);
    if (merger == nullptr)
        return error_no_memory(err);
    merger->blob.type = &type;
    merger->trace = database->trace;
    CATALOG_EACH_AT_HOME(number, catalog) {
        uint32_t rank, thread;
        const struct entry *entry = catalog_entry(catalog, number);
        if (!loose_is_trace(entry))
            continue;
        if (!loose_parse_name(entry->name, &rank, &thread)) {
            report_warning(catalog->report,
                           "%s: left out of " MEGATRACE_NAME ", because its name has no rank and thread", entry->path);
            continue;
        }
        struct part *part = array_push(&merger->parts);
        if (part == nullptr)
            return error_no_memory(err);
        part->entry = number;
    }
    return merger->parts.count > 0 ? catalog_provide(catalog, MEGATRACE_NAME, &merger->blob, err) : 0;
}

void merger_free(struct merger *merger)
{
    if (merger == nullptr)
        return;
    free(merger->parts.items);
    buffer_free(&merger->index);
    free(merger);
}
