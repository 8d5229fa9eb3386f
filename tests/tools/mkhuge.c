/*
 * Writes one gzip member that holds MEBIBYTES of zeros and then standard input.
 * It compresses one mebibyte and repeats the result, so that gigabytes take milliseconds.
 *
 *   mkhuge MEBIBYTES
 */
#include "deflating.h"

enum {
    MEBIBYTE = 1 << 20
};

static void put_little_endian32(uint64_t value)
{
    put_big_endian(__builtin_bswap32((uint32_t)value), 4);
}

int main(int argc, char **argv)
{
    static const unsigned char gzip_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    static unsigned char zeros[MEBIBYTE];
    if (argc != 2)
        errx(2, "usage: mkhuge MEBIBYTES");
    uint64_t mebibytes = number_argument(argv[1], 0);

    z_stream stream;
    start_deflate(&stream, Z_BEST_COMPRESSION, -MAX_WBITS);
    struct bytes repeated = deflate_piece(&stream, (struct bytes){zeros, MEBIBYTE}, Z_FULL_FLUSH);
    uLong zeros_crc = crc32(0, zeros, MEBIBYTE);
    uLong crc = 0;
    put_bytes(gzip_header, sizeof gzip_header);
    for (uint64_t i = 0; i < mebibytes; i++) {
        put_bytes(repeated.data, repeated.size);
        crc = crc32_combine(crc, zeros_crc, MEBIBYTE);
    }

    struct bytes tail = read_to_end(STDIN_FILENO);
    put_deflated(&stream, tail, Z_FINISH);
    put_little_endian32(crc32_z(crc, tail.data, tail.size));
    put_little_endian32(mebibytes * MEBIBYTE + tail.size);
    deflateEnd(&stream);
    free(tail.data);
    free(repeated.data);
    return finish_output();
}
