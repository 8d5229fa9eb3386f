/* libarchive, reading one of our blobs. It is never asked to decompress. */
#pragma once

#include "stream/stream.h"

#include <archive.h>
#include <locale.h>

struct header_reader {
    struct blob *blob;
    struct stream *stream; /* the blob, if it is one; otherwise nullptr */
    const char *locale;    /* in which libarchive gives names, so that they do not depend on who mounts them */
    uint64_t end_offset;   /* where a seek finds the end of the blob, or 0 for its size */
    /* Set by header_reader_open(): */
    struct archive *library;
    uint64_t offset;
    int failure; /* one that is no damage, with its text in `error` */
    struct error error;
    locale_t own_locale, locale_before;
    uint64_t block_start;
    size_t block_length;
    uint8_t block[STEP];
};

/* Gives one of libarchive's statuses. `support` is one of its archive_read_support_format functions. The reader is
 * to be closed in any case. */
int header_reader_open(struct header_reader *reader, int (*support)(struct archive *), const char *options);
void header_reader_close(struct header_reader *reader);

/* How far libarchive has got. */
static inline uint64_t header_reader_position(const struct header_reader *reader)
{
    return (uint64_t)archive_filter_bytes(reader->library, 0);
}
