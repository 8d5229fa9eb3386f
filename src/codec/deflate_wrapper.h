/* The headers and trailers around deflate data: gzip (RFC 1952) and zlib (RFC 1950). */
#pragma once

#include "codec/codec.h"

enum {
    GZIP_HEADER_LENGTH = 10
};

bool zlib_is_header(const uint8_t *start, size_t length);
[[nodiscard]] int zlib_read_header(struct decoder *decoder, struct error *err);
[[nodiscard]] int zlib_read_trailer(struct decoder *decoder, uint32_t adler, struct error *err);

/* The signature is the part of a header that one writer repeats in every member. */
[[nodiscard]] int gzip_read_header(struct decoder *decoder, uint32_t *signature, struct error *err);
[[nodiscard]] int gzip_read_trailer(struct decoder *decoder, uint32_t crc, uint32_t length, struct error *err);

/* The first header with this signature that lies wholly within the bytes, or nullptr. */
const uint8_t *gzip_find_member(const uint8_t *bytes, size_t length, uint32_t signature);
