/* One member of a zip as a compressed file, from its local header on. */
#pragma once

#include "codec/codec.h"

enum {
    ZIP_HEADER_LENGTH = 30 /* before the name and the extra fields */
};

enum zip_method : uint16_t {
    ZIP_STORED = 0,
    ZIP_DEFLATED = 8
};

#define ZIP_MAGIC "PK\3\4"

struct zip_header {
    size_t length; /* in all */
    enum zip_method method;
    bool is_encrypted, has_descriptor;
    uint32_t crc; /* unless a descriptor has it, after the data */
};

extern const struct codec codec_zip_stored, codec_zip_deflated;

/* False if the bytes are no local header. */
bool zip_parse_header(const uint8_t bytes[ZIP_HEADER_LENGTH], struct zip_header *header);

/* The rest is for the two codecs. */

[[nodiscard]] int zip_skip_header(struct decoder *decoder, struct error *err);
[[nodiscard]] int zip_check_length(struct decoder *decoder, uint64_t length_so_far, struct error *err);

/* After the data: checks it, and ends the producer. */
[[nodiscard]] int zip_finish(struct decoder *decoder, uint32_t crc, uint64_t length, struct error *err);
