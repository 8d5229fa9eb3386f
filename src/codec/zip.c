#include "codec/zip.h"

#include "base/bytes.h"
#include "codec/inflater.h"

static const char DESCRIPTOR_MAGIC[] = "PK\7\10";

bool zip_parse_header(const uint8_t bytes[ZIP_HEADER_LENGTH], struct zip_header *header)
{
    enum : uint16_t {
        ENCRYPTED = 1,
        HAS_DESCRIPTOR = 8
    };
    unsigned flags = load_le16(bytes + 6);
    *header = (struct zip_header){.length = (size_t)ZIP_HEADER_LENGTH + load_le16(bytes + 26) + load_le16(bytes + 28),
                                  .method = load_le16(bytes + 8),
                                  .is_encrypted = (flags & ENCRYPTED) != 0,
                                  .has_descriptor = (flags & HAS_DESCRIPTOR) != 0,
                                  .crc = load_le32(bytes + 14)};
    return memcmp(bytes, ZIP_MAGIC, strlen(ZIP_MAGIC)) == 0;
}

static int parse(struct decoder *decoder, const uint8_t *bytes, struct zip_header *header, struct error *err)
{
    return zip_parse_header(bytes, header) ? 0 : error_damage(err, decoder->file.name, 0, "invalid zip header");
}

int zip_skip_header(struct decoder *decoder, struct error *err)
{
    struct zip_header header;
    int rc = input_need(&decoder->input, ZIP_HEADER_LENGTH, "a zip header", err);
    if (rc == 0 && (rc = parse(decoder, decoder->input.next, &header, err)) == 0)
        input_seek(&decoder->input, header.length);
    return rc;
}

static int wrong_length(struct decoder *decoder, struct error *err)
{
    return decoder_damage(decoder, err, "the length that the zip states does not match the data");
}

int zip_check_length(struct decoder *decoder, uint64_t length_so_far, struct error *err)
{
    return length_so_far > decoder->file.zipped_size ? wrong_length(decoder, err) : 0;
}

/* The header is read again, so that checkpoints need not hold its checksum. */
int zip_finish(struct decoder *decoder, uint32_t crc, uint64_t length, struct error *err)
{
    struct input *input = &decoder->input;
    uint8_t bytes[ZIP_HEADER_LENGTH];
    struct zip_header header;
    int rc = blob_read_exactly(input->blob, input->name, 0, bytes, sizeof bytes, err);
    if (rc != 0 || (rc = parse(decoder, bytes, &header, err)) != 0)
        return rc;
    if (header.has_descriptor) {
        if ((rc = input_need(input, 2 * sizeof crc, "the checksum", err)) != 0)
            return rc;
        bool has_magic = memcmp(input->next, DESCRIPTOR_MAGIC, sizeof crc) == 0 && load_le32(input->next) != crc;
        header.crc = load_le32(input->next + (has_magic ? sizeof crc : 0));
    }
    if (header.crc != crc)
        return decoder_damage(decoder, err, "the CRC-32 checksum does not match the data");
    decoder->producer.ended = true;
    return decoder->file.zipped_size == UINT64_MAX || length == decoder->file.zipped_size ? 0
                                                                                          : wrong_length(decoder, err);
}

/* Every place is a stateless checkpoint, with the checksum so far for its detail. */
static int stored_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct decoder *decoder = CONTAINER_OF(producer, struct decoder, producer);
    struct input *input = &decoder->input;
    struct checkpoint *at = &producer->stateless;
    want = MIN(want, decoder->file.zipped_size - at->offset);
    int rc = input_offset(input) == 0 ? zip_skip_header(decoder, err) : 0;
    if (rc != 0)
        return rc;
    rc = input_need(input, want, "the data", err);
    size_t length = MIN(want, input_available(input));
    buffer_append(out, input->next, length);
    at->detail = inflater_crc32((uint32_t)at->detail, input->next, length);
    at->offset += length;
    input->next += length;
    at->input = producer->input = input_offset(input);
    return rc == 0 && at->offset == decoder->file.zipped_size
               ? zip_finish(decoder, (uint32_t)at->detail, at->offset, err)
               : rc;
}

static int stored_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    static const struct producer_type type = {
        .produce = stored_produce, .close = decoder_close, .footprint = decoder_footprint};
    (void)from, (void)err;
    decoder->producer.type = &type;
    return 0;
}

const struct codec codec_zip_stored = {.decoder_size = sizeof(struct decoder), .start = stored_start};
