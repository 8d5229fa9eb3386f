#include "codec/codec.h"

#include "base/text.h"
#include "io/task.h"

#include <stdlib.h>

enum {
    SNIFF_LENGTH = 16
};
static const size_t LARGEST_READ = 512 * KIB;

static int plain_start(struct decoder *decoder, const struct checkpoint *from, struct error *err);

static const struct codec codec_plain = {.decoder_size = sizeof(struct decoder), .start = plain_start};

/* A checkpoint's kind is a position in this table. */
static const struct codec *const codecs[] = {&codec_plain, &codec_zlib,  &codec_gzip, &codec_zstd,
                                             &codec_xz,    &codec_bzip2, &codec_lz4};

/* 0 if the name has no compression suffix. */
static unsigned kind_by_suffix(const char *name)
{
    for (unsigned kind = 1; kind < COUNT_OF(codecs); kind++)
        if (text_ends_with(name, codecs[kind]->suffix) ||
            (codecs[kind]->rarer_suffix != nullptr && text_ends_with(name, codecs[kind]->rarer_suffix)))
            return kind;
    return 0;
}

size_t codec_suffix_length(const char *name, unsigned *preference)
{
    unsigned kind = kind_by_suffix(name);
    if (kind == 0)
        return 0;
    bool is_usual = text_ends_with(name, codecs[kind]->suffix);
    if (preference != nullptr)
        *preference = kind - 1 + (is_usual ? 0 : (unsigned)COUNT_OF(codecs));
    return strlen(is_usual ? codecs[kind]->suffix : codecs[kind]->rarer_suffix);
}

static bool matches(const struct codec *codec, const uint8_t *start, size_t length)
{
    return (length >= codec->magic_length && memcmp(start, codec->magic, codec->magic_length) == 0) ||
           (codec->recognises != nullptr && codec->recognises(start, length));
}

static unsigned kind_by_content(const uint8_t *start, size_t length)
{
    for (unsigned kind = 1; kind < COUNT_OF(codecs); kind++)
        if (matches(codecs[kind], start, length))
            return kind;
    return 0;
}

bool codec_recognises(const uint8_t *start, size_t length)
{
    return kind_by_content(start, length) != 0;
}

bool codec_checks_frames(const uint8_t *start, size_t length)
{
    return codecs[kind_by_content(start, length)] != &codec_zlib;
}

bool codec_resembles(const struct codec *codec, const uint8_t *start, size_t length)
{
    if (length < codec->magic_length)
        return memcmp(start, codec->magic, length) == 0;
    uint8_t mended[SNIFF_LENGTH];
    length = MIN(length, sizeof mended);
    memcpy(mended, start, length);
    for (size_t wrong = 0; wrong < codec->magic_length; mended[wrong] = start[wrong], wrong++) {
        mended[wrong] = (uint8_t)codec->magic[wrong];
        /* One byte of a two-byte magic is too little to go by in text. */
        if (matches(codec, mended, length) && (codec->magic_length > 2 || !text_is_plain(start, length)))
            return true;
    }
    return matches(codec, start, length);
}

static int choose_kind(const struct compressed *file, struct input *input, unsigned *kind, struct error *err)
{
    static const uint8_t lost_block[SNIFF_LENGTH];
    int rc = input_want(input, SNIFF_LENGTH, err);
    size_t length = input_available(input);
    unsigned named = kind_by_suffix(file->name);
    if (rc != 0)
        return rc;
    *kind = named != 0 && matches(codecs[named], input->next, length) ? named : kind_by_content(input->next, length);
    if (*kind != 0)
        return 0;
    /* A damaged start must not pass for a file that was never compressed: its codec will say what is wrong. */
    if (named != 0 && (codec_resembles(codecs[named], input->next, length) ||
                       (file->lines.is_text && !text_is_plain(input->next, length)) ||
                       (length >= SNIFF_LENGTH && memcmp(input->next, lost_block, SNIFF_LENGTH) == 0)))
        *kind = named;
    else
        report_warning(file->report, "%s: not in a known compressed format; shown as it is", file->name);
    return 0;
}

/* Takes the input. */
static int start_decoder(const struct codec *codec, unsigned kind, const struct compressed *file, struct input input,
                         const struct checkpoint *from, struct producer **producer, struct error *err)
{
    struct decoder *decoder = calloc(1, codec->decoder_size);
    if (decoder == nullptr) {
        input_free(&input);
        return error_no_memory(err);
    }
    *decoder = (struct decoder){.producer = {.stateless = {.kind = kind}}, .file = *file, .input = input};
    if (from != nullptr && from->state.length == 0)
        decoder->producer.stateless = *from;
    decoder->producer.input = input_offset(&input);
    return producer_finish_open(&decoder->producer, codec->start(decoder, from, err), producer);
}

static struct input input_at(const struct compressed *file, const struct checkpoint *from)
{
    struct input input;
    input_init(&input, file->blob, file->name, from != nullptr ? from->input : 0, LARGEST_READ);
    return input;
}

int codec_open(const struct compressed *file, const struct checkpoint *from, struct producer **producer,
               struct error *err)
{
    struct input input = input_at(file, from);
    unsigned kind = from != nullptr ? from->kind : 0;
    int rc = from == nullptr ? choose_kind(file, &input, &kind, err) : 0;
    if (rc == 0 && (kind >= COUNT_OF(codecs) || codecs[kind]->start == nullptr))
        rc = error_set(err, ENOTSUP, "%s: %s support is not built in; install its library and rebuild tracemount",
                       file->name, kind < COUNT_OF(codecs) ? codecs[kind]->name : "this codec's");
    if (rc == 0)
        return start_decoder(codecs[kind], kind, file, input, from, producer, err);
    input_free(&input);
    return rc;
}

int codec_open_as(const struct codec *codec, const struct compressed *file, const struct checkpoint *from,
                  struct producer **producer, struct error *err)
{
    return start_decoder(codec, 0, file, input_at(file, from), from, producer, err);
}

int decoder_next_frame(struct decoder *decoder, const struct codec *codec, bool *more, struct error *err)
{
    struct input *input = &decoder->input;
    int rc;
    while ((rc = input_want(input, SNIFF_LENGTH, err)) == 0 && input_available(input) > 0 && *input->next == 0 &&
           !codec_resembles(codec, input->next, MIN(input_available(input), SNIFF_LENGTH))) {
        do
            input->next++;
        while (input_available(input) > SNIFF_LENGTH && input->next[0] == 0 && input->next[1] == 0);
        if (input_available(input) == SNIFF_LENGTH && (rc = task_step(err)) != 0)
            break;
    }
    *more = rc == 0 && input_available(input) > 0;
    if (*more && !codec_resembles(codec, input->next, input_available(input))) {
        report_warning(decoder->file.report, "%s: ignoring what follows the compressed data at byte %" PRIu64,
                       decoder->file.name, input_offset(input));
        *more = false;
    }
    return rc;
}

int decoder_refuse_dictionary(const struct decoder *decoder, const struct codec *codec, struct error *err)
{
    return error_set(err, ENOTSUP,
                     "%s: %s data that needs a dictionary is not supported; decompress it with that dictionary first",
                     decoder->file.name, codec->name);
}

void decoder_free(struct decoder *decoder)
{
    input_free(&decoder->input);
    free(decoder);
}

static int plain_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct input *input = &CONTAINER_OF(producer, struct decoder, producer)->input;
    int rc = input_want(input, want, err);
    size_t length = MIN(want, input_available(input));
    buffer_append(out, input->next, length);
    input->next += length;
    producer->ended = rc == 0 && length < want;
    producer->stateless.offset = producer->stateless.input = producer->input = input_offset(input);
    return rc;
}

size_t decoder_footprint(const struct producer *producer)
{
    return CONTAINER_OF(producer, struct decoder, producer)->input.storage.capacity;
}

void decoder_close(struct producer *producer)
{
    decoder_free(CONTAINER_OF(producer, struct decoder, producer));
}

static int plain_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    static const struct producer_type type = {
        .produce = plain_produce, .close = decoder_close, .footprint = decoder_footprint};
    (void)from, (void)err;
    decoder->producer.type = &type;
    return 0;
}
