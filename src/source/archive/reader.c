#include "source/archive/reader.h"

#include <stdio.h>

/* Damage is an end to libarchive. The blob tells of it again when it is measured. */
static size_t read_at(struct header_reader *reader, uint64_t offset, void *bytes, size_t length)
{
    size_t got = 0;
    if (reader->failure != 0)
        return 0;
    int rc = reader->stream != nullptr ? stream_scan(reader->stream, offset, bytes, length, &got, &reader->error)
                                       : blob_read(reader->blob, offset, bytes, length, &got, &reader->error);
    reader->failure = rc == ERROR_DAMAGE ? 0 : rc;
    return got;
}

/* How many bytes the block holds from `offset` on. A stream is read to the end of its step, and only once: the step may
 * leave the cache at once, and making it again can cost a pass. */
static size_t fetch(struct header_reader *reader, uint64_t offset)
{
    if (offset < reader->block_start || offset - reader->block_start >= reader->block_length) {
        size_t length = reader->stream != nullptr ? STEP - offset % STEP : 16 * KIB;
        reader->block_start = offset;
        reader->block_length = read_at(reader, offset, reader->block, length);
    }
    return reader->block_length - (offset - reader->block_start);
}

static la_ssize_t on_read(struct archive *library, void *context, const void **bytes)
{
    (void)library;
    struct header_reader *reader = context;
    size_t got = fetch(reader, reader->offset);
    *bytes = reader->block + (reader->offset - reader->block_start);
    reader->offset += got;
    return reader->failure == 0 ? (la_ssize_t)got : ARCHIVE_FATAL;
}

/* Never past the end, whatever size a header claims. */
static la_int64_t on_skip(struct archive *library, void *context, la_int64_t length)
{
    (void)library;
    struct header_reader *reader = context;
    struct blob_size size;
    uint64_t skipped = (uint64_t)length;
    if (reader->stream == nullptr || fetch(reader, reader->offset + skipped) == 0)
        skipped = blob_size_at_hand(reader->blob, &size) ? bytes_within(size.good, reader->offset, skipped) : 0;
    reader->offset += skipped;
    return (la_int64_t)skipped;
}

static la_int64_t on_seek(struct archive *library, void *context, la_int64_t offset, int whence)
{
    (void)library;
    struct header_reader *reader = context;
    struct blob_size size = {.good = reader->end_offset};
    if (whence == SEEK_END && reader->end_offset == 0 && reader->failure == 0)
        reader->failure = blob_measure(reader->blob, &size, &reader->error);
    uint64_t origin = whence == SEEK_CUR ? reader->offset : whence == SEEK_END ? size.good : 0;
    la_int64_t target;
    if (reader->failure != 0 || ckd_add(&target, origin, offset) || target < 0)
        return ARCHIVE_FATAL;
    reader->offset = (uint64_t)target;
    return target;
}

int header_reader_open(struct header_reader *reader, int (*support)(struct archive *), const char *options)
{
    reader->offset = 0;
    if ((reader->own_locale = newlocale(LC_CTYPE_MASK, reader->locale, nullptr)) != nullptr)
        reader->locale_before = uselocale(reader->own_locale);
    if ((reader->library = archive_read_new()) == nullptr || support(reader->library) != ARCHIVE_OK ||
        archive_read_set_options(reader->library, options) != ARCHIVE_OK) {
        reader->failure = error_no_memory(&reader->error);
        return ARCHIVE_FATAL;
    }
    archive_read_set_seek_callback(reader->library, on_seek);
    errno = 0;
    int status = archive_read_open2(reader->library, reader, nullptr, on_read, on_skip, nullptr);
    /* libarchive takes a lack of memory for a format that it does not know. */
    if (status != ARCHIVE_OK && errno == ENOMEM && reader->failure == 0)
        reader->failure = error_no_memory(&reader->error);
    return status;
}

void header_reader_close(struct header_reader *reader)
{
    archive_read_free(reader->library);
    if (reader->own_locale != nullptr) {
        uselocale(reader->locale_before);
        freelocale(reader->own_locale);
    }
}
