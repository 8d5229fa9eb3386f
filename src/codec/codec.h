/* Compressed files as producers. A suffix says that a file is compressed; its content says how. */
#pragma once

#include "base/report.h"
#include "io/input.h"
#include "io/producer.h"

/* What a missing last newline proves about a zlib stream that is never finished, and so has no end mark. */
struct line_rule {
    bool is_text; /* the content is lines; if not, it proves nothing */
    /* If not 0, people edit the file, so it proves a cut only at a multiple of this, where the writer flushes. */
    uint32_t segment;
};

struct compressed {
    struct blob *blob;
    const char *name;
    struct line_rule lines;
    uint64_t window_limit;
    uint64_t zipped_size; /* what a zip states of this member, or UINT64_MAX */
    struct report *report;
};

/* The length of the compression suffix of `name`, or 0. `preference` (may be nullptr) ranks the suffixes from 0. */
size_t codec_suffix_length(const char *name, unsigned *preference);

/* Whether a file that starts with these bytes is compressed. */
bool codec_recognises(const uint8_t *start, size_t length);

/* Whether the stateless checkpoints of such a file follow a checksum of what is before them. */
bool codec_checks_frames(const uint8_t *start, size_t length);

/* Opens at `from`, or at the start if it is nullptr. What `file` points at must outlive the producer. */
[[nodiscard]] int codec_open(const struct compressed *file, const struct checkpoint *from, struct producer **producer,
                             struct error *err);

/* The same, for a file whose content does not say how it is compressed. */
struct codec;
[[nodiscard]] int codec_open_as(const struct codec *codec, const struct compressed *file, const struct checkpoint *from,
                                struct producer **producer, struct error *err);

/* The rest is for the codecs themselves. */

/* The front of every codec's producer. */
struct decoder {
    struct producer producer;
    struct compressed file;
    struct input input;
};

struct codec {
    const char *name, *suffix;
    const char *rarer_suffix; /* may be nullptr */
    const char *magic;
    size_t magic_length;
    bool (*recognises)(const uint8_t *start, size_t length); /* other starts than the magic; may be nullptr */
    size_t decoder_size;
    /* Finishes a zeroed decoder whose front is filled in and whose input is at `from`. Sets the producer's type first,
     * since the decoder is closed after a failure too. nullptr if the codec is not built in. */
    int (*start)(struct decoder *decoder, const struct checkpoint *from, struct error *err);
};

extern const struct codec codec_gzip, codec_zlib, codec_zstd, codec_xz, codec_bzip2, codec_lz4;

/* Whether these bytes are the codec's magic, or were before a cut or damage to one of them. */
bool codec_resembles(const struct codec *codec, const uint8_t *start, size_t length);

/* After a frame: skips zeros and sets *more if another frame, sound or not, follows. Warns of other bytes. */
[[nodiscard]] int decoder_next_frame(struct decoder *decoder, const struct codec *codec, bool *more, struct error *err);

/* Gives ENOTSUP. */
[[nodiscard]] int decoder_refuse_dictionary(const struct decoder *decoder, const struct codec *codec,
                                            struct error *err);

/* For a producer's close(), after it has released its own. */
void decoder_free(struct decoder *decoder);

/* For the type of a producer that holds nothing of its own. */
size_t decoder_footprint(const struct producer *producer);
void decoder_close(struct producer *producer);

#define decoder_damage(decoder, err, ...)                                                                              \
    error_damage(err, (decoder)->file.name, input_offset(&(decoder)->input), __VA_ARGS__)
