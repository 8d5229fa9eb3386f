#include "codec/deflate_wrapper.h"

#include "base/bytes.h"
#include "codec/inflater.h"

enum gzip_flag : uint8_t {
    HAS_CRC = 2,
    HAS_EXTRA = 4,
    HAS_NAME = 8,
    HAS_COMMENT = 16,
    RESERVED = 0xe0
};
static const size_t GZIP_HEADER_LIMIT = MIB;

bool zlib_is_header(const uint8_t *start, size_t length)
{
    enum {
        DEFLATE = 8,
        LARGEST_WINDOW = 7
    };
    return length >= 2 && (start[0] & 15) == DEFLATE && start[0] >> 4 <= LARGEST_WINDOW && load_be16(start) % 31 == 0;
}

int zlib_read_header(struct decoder *decoder, struct error *err)
{
    enum {
        NEEDS_DICTIONARY = 0x20
    };
    int rc = input_need(&decoder->input, 2, "the zlib header", err);
    if (rc != 0)
        return rc;
    if (!zlib_is_header(decoder->input.next, 2))
        return decoder_damage(decoder, err, "invalid zlib header");
    if (decoder->input.next[1] & NEEDS_DICTIONARY)
        return decoder_refuse_dictionary(decoder, &codec_zlib, err);
    decoder->input.next += 2;
    return 0;
}

int zlib_read_trailer(struct decoder *decoder, uint32_t adler, struct error *err)
{
    int rc = input_need(&decoder->input, 4, "the zlib checksum", err);
    if (rc != 0)
        return rc;
    if (load_be32(decoder->input.next) != adler)
        return decoder_damage(decoder, err, "the Adler-32 checksum does not match the data");
    decoder->input.next += 4;
    return 0;
}

static uint32_t signature_of(const uint8_t *header)
{
    return (uint32_t)header[3] << 16 | load_be16(header + 8);
}

/* Moves *length, that of the header so far, past a string. */
static int skip_string(struct decoder *decoder, size_t *length, struct error *err)
{
    int rc;
    while ((rc = input_need(&decoder->input, *length + 1, "a gzip header", err)) == 0 &&
           decoder->input.next[(*length)++] != 0)
        if (*length > GZIP_HEADER_LIMIT)
            return decoder_damage(decoder, err, "a gzip header is longer than the limit of 1 MiB");
    return rc;
}

int gzip_read_header(struct decoder *decoder, uint32_t *signature, struct error *err)
{
    struct input *input = &decoder->input;
    size_t length = GZIP_HEADER_LENGTH;
    int rc = input_need(input, length + 2, "a gzip header", err);
    if (rc != 0)
        return rc;
    uint8_t flags = input->next[3];
    if (memcmp(input->next, codec_gzip.magic, codec_gzip.magic_length) != 0 || (flags & RESERVED) != 0)
        return decoder_damage(decoder, err, "invalid gzip header");
    *signature = signature_of(input->next);
    if (flags & HAS_EXTRA)
        length += 2 + (size_t)load_le16(input->next + length);
    if (flags & HAS_NAME)
        rc = skip_string(decoder, &length, err);
    if (rc == 0 && (flags & HAS_COMMENT))
        rc = skip_string(decoder, &length, err);
    size_t crc_length = flags & HAS_CRC ? 2 : 0;
    if (rc != 0 || (rc = input_need(input, length + crc_length, "a gzip header", err)) != 0)
        return rc;
    if (crc_length > 0 && load_le16(input->next + length) != (uint16_t)inflater_crc32(0, input->next, length))
        return decoder_damage(decoder, err, "the gzip header's checksum does not match");
    input->next += length + crc_length;
    return 0;
}

int gzip_read_trailer(struct decoder *decoder, uint32_t crc, uint32_t length, struct error *err)
{
    int rc = input_need(&decoder->input, 8, "a gzip trailer", err);
    if (rc != 0)
        return rc;
    if (load_le32(decoder->input.next) != crc)
        return decoder_damage(decoder, err, "the CRC-32 checksum does not match the data");
    if (load_le32(decoder->input.next + 4) != length)
        return decoder_damage(decoder, err, "the length in the gzip trailer does not match the data");
    decoder->input.next += 8;
    return 0;
}

const uint8_t *gzip_find_member(const uint8_t *bytes, size_t length, uint32_t signature)
{
    const uint8_t *end = bytes + length;
    for (; (bytes = memmem(bytes, (size_t)(end - bytes), codec_gzip.magic, codec_gzip.magic_length)) != nullptr;
         bytes++)
        if (end - bytes >= GZIP_HEADER_LENGTH && signature_of(bytes) == signature)
            return bytes;
    return nullptr;
}
