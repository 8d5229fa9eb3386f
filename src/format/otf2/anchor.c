#include "format/otf2/anchor.h"

#include "format/format.h"
#include "format/otf2/chunks.h"

enum {
    MAGIC_SIZE = 7,
    FIXED_SIZE = 30,
    NEWEST_FORMAT = 2
};
enum substrate : uint8_t {
    PLAIN_FILES = 1,
    SION = 2
};
enum compression : uint8_t {
    UNCOMPRESSED = 1
};

static constexpr uint64_t MIN_CHUNK_SIZE = 64;
static constexpr uint64_t MAX_CHUNK_SIZE = 16 * MIB;

/* A writer holds a chunk in memory for each location, so a size of 4 GiB or more is taken for corruption. */
static int check_chunk_size(const char *path, const char *kind, uint64_t size, uint64_t offset, struct error *err)
{
    if (size < MIN_CHUNK_SIZE || size > UINT32_MAX)
        return error_damage(err, path, offset,
                            "%s chunk size %" PRIu64 " is outside the limits of %" PRIu64 " bytes to %" PRIu64 " MiB",
                            kind, size, MIN_CHUNK_SIZE, MAX_CHUNK_SIZE / MIB);
    if (size > MAX_CHUNK_SIZE)
        return error_set(err, EFBIG, "%s: %s chunk size %" PRIu64 " exceeds the limit of %" PRIu64 " MiB", path, kind,
                         size, MAX_CHUNK_SIZE / MIB);
    return 0;
}

int otf2_anchor_read(const struct entry *file, struct otf2_anchor *anchor, struct error *err)
{
    uint8_t bytes[FIXED_SIZE + sizeof(uint64_t)] = {0};
    size_t got;
    int rc = blob_peek(file->blob, bytes, FIXED_SIZE, &got, err);
    if (rc != 0)
        return rc;
    if (bytes[0] != OTF2_CHUNK_MARK || (bytes[1] != OTF2_LITTLE_ENDIAN && bytes[1] != OTF2_BIG_ENDIAN) ||
        got < MAGIC_SIZE || memcmp(bytes + 2, "OTF2", sizeof "OTF2") != 0)
        return error_set(err, FORMAT_DECLINED, "%s: not the anchor of an OTF2 trace", file->path);
    struct otf2_body body = {bytes + MAGIC_SIZE, bytes + got, .is_big_endian = bytes[1] == OTF2_BIG_ENDIAN};
    otf2_byte(&body); /* the anchor's own version, of which later ones only append */
    unsigned format = otf2_byte(&body);
    anchor->major_version = otf2_byte(&body);
    otf2_plain(&body, 2);
    anchor->event_chunk_size = otf2_plain(&body, 8);
    anchor->definition_chunk_size = otf2_plain(&body, 8);
    unsigned substrate = otf2_byte(&body), compression = otf2_byte(&body);
    if (format > NEWEST_FORMAT)
        return error_set(err, ENOTSUP, "%s: OTF2's trace format %u is newer than the %d that tracemount reads",
                         file->path, format, NEWEST_FORMAT);
    if (body.failed)
        return error_damage(err, file->path, got, "the anchor is cut short");
    if (substrate == SION)
        return error_set(err, ENOTSUP,
                         "%s: this OTF2 trace is in SION containers, which tracemount cannot read; "
                         "record it with SCOREP_TRACING_USE_SION=false",
                         file->path);
    if (substrate != PLAIN_FILES)
        return error_set(err, ENOTSUP, "%s: this OTF2 trace has no plain files (substrate %u)", file->path, substrate);
    if (compression != UNCOMPRESSED)
        return error_set(err, ENOTSUP, "%s: OTF2's own compression, which its version 3 dropped, cannot be read",
                         file->path);
    rc = check_chunk_size(file->path, "event", anchor->event_chunk_size, MAGIC_SIZE + 5, err);
    return rc != 0 ? rc
                   : check_chunk_size(file->path, "definition", anchor->definition_chunk_size, MAGIC_SIZE + 13, err);
}
