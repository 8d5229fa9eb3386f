/* Deflate data that is cut at every byte must give exactly the output that zlib decodes from it. */
#define ZLIB_CONST
#include "../support.h"
#include "codec/codec.h"

#include <zlib.h>

static constexpr size_t MAX_OUTPUT_SIZE = 64 * KIB;
static constexpr int GZIP_WINDOW_BITS = MAX_WBITS + 16;
static constexpr int DETECT_WRAPPER_WINDOW_BITS = MAX_WBITS + 32;

struct compression {
    int window_bits, level, strategy;
};

/* A prefix of a compressed file. With `ends_in_damage`, it stands for a member of a cut archive. */
struct prefix_blob {
    struct blob blob;
    const uint8_t *bytes;
    size_t length;
    bool ends_in_damage;
};

static int measure_prefix(struct blob *blob, struct blob_size *size, struct error *)
{
    const struct prefix_blob *prefix = CONTAINER_OF(blob, struct prefix_blob, blob);
    *size = (struct blob_size){.good = prefix->length, .damaged = prefix->ends_in_damage};
    return 0;
}

static int read_prefix(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    const struct prefix_blob *prefix = CONTAINER_OF(blob, struct prefix_blob, blob);
    *got = bytes_within(prefix->length, offset, length);
    memcpy(bytes, prefix->bytes + MIN(offset, prefix->length), *got);
    return *got < length && prefix->ends_in_damage ? error_damage(err, "archive", prefix->length, "truncated") : 0;
}

/* Two blocks, since ISA-L builds other tables for a short final one. */
static struct buffer compress_with_zlib(const struct buffer *plain, struct compression compression)
{
    struct buffer packed = {};
    z_stream stream = {.next_in = plain->data,
                       .avail_in = (uInt)(plain->length * 3 / 4),
                       .next_out = buffer_room(&packed, MAX_OUTPUT_SIZE),
                       .avail_out = MAX_OUTPUT_SIZE};
    cr_assert_eq(deflateInit2(&stream, compression.level, Z_DEFLATED, compression.window_bits, 8, compression.strategy),
                 Z_OK);
    cr_assert_eq(deflate(&stream, Z_BLOCK), Z_OK);
    stream.avail_in = (uInt)(plain->length - stream.total_in);
    cr_assert_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed.length = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

static size_t count_zlib_output(const struct prefix_blob *prefix)
{
    static uint8_t output[MAX_OUTPUT_SIZE];
    z_stream stream = {
        .next_in = prefix->bytes, .avail_in = (uInt)prefix->length, .next_out = output, .avail_out = sizeof output};
    if (inflateInit2(&stream, DETECT_WRAPPER_WINDOW_BITS) != Z_OK || inflate(&stream, Z_SYNC_FLUSH) != Z_OK)
        cr_assert_fail("zlib rejects the first %zu bytes", prefix->length);
    inflateEnd(&stream);
    return stream.total_out;
}

/* Resumes from a checkpoint before each of the last bytes, so that the end of input is also met after a restore. */
static int decode_prefix(struct prefix_blob *prefix, const struct codec *codec, size_t resume_offset,
                         struct buffer *out)
{
    struct compressed file = {.blob = &prefix->blob, .name = "prefix"};
    struct producer *producer = nullptr;
    struct error err;
    out->length = 0;
    int rc = codec_open_as(codec, &file, nullptr, &producer, &err);
    while (rc == 0 && !producer->ended) {
        size_t length_before = out->length;
        rc = producer->type->produce(producer, out, length_before < resume_offset ? resume_offset - length_before : 1,
                                     &err);
        if (rc != 0 || out->length == length_before)
            continue;
        struct checkpoint checkpoint = producer_save(producer, out->length);
        producer->type->close(producer);
        producer = nullptr;
        rc = codec_open_as(codec, &file, &checkpoint, &producer, &err);
        buffer_free(&checkpoint.state);
    }
    if (producer != nullptr)
        producer->type->close(producer);
    return rc;
}

static void check_every_cut(const struct buffer *plain, struct compression compression)
{
    static const struct blob_type type = {.measure = measure_prefix, .read = read_prefix};
    const struct codec *codec = compression.window_bits == GZIP_WINDOW_BITS ? &codec_gzip : &codec_zlib;
    struct buffer packed = compress_with_zlib(plain, compression), out = {};
    for (size_t length = 1; length < packed.length; length++) {
        struct prefix_blob prefix = {.blob = {&type}, .bytes = packed.data, .length = length};
        size_t expected = count_zlib_output(&prefix);
        for (int variant = 0; variant < 3; variant++) {
            prefix.ends_in_damage = variant == 1;
            int rc = decode_prefix(&prefix, codec, variant == 2 ? expected - MIN(expected, 2) : MAX_OUTPUT_SIZE, &out);
            if (rc != ERROR_DAMAGE || out.length != expected ||
                (expected > 0 && memcmp(out.data, plain->data, expected) != 0))
                cr_assert_fail("%s, level %d, strategy %d, variant %d, %zu of %zu bytes: code %d after %zu bytes, "
                               "expected damage after %zu",
                               codec->name, compression.level, compression.strategy, variant, length, packed.length, rc,
                               out.length, expected);
        }
    }
    buffer_free(&out);
    buffer_free(&packed);
}

TestSuite(truncation, .timeout = 100);

Test(truncation, text_gives_the_same_bytes_as_zlib_at_every_cut)
{
    struct buffer plain = {};
    for (int line = 0; line < 400; line++)
        buffer_printf(&plain, "iteration %d\n", line);
    check_every_cut(&plain, (struct compression){GZIP_WINDOW_BITS, 6, Z_DEFAULT_STRATEGY});
    check_every_cut(&plain, (struct compression){MAX_WBITS, 1, Z_DEFAULT_STRATEGY});
    check_every_cut(&plain, (struct compression){GZIP_WINDOW_BITS, 6, Z_FIXED});
    plain.length = 200;
    check_every_cut(&plain, (struct compression){GZIP_WINDOW_BITS, 0, Z_DEFAULT_STRATEGY});
    buffer_free(&plain);
}

/* Geometric frequencies give codes from 1 bit, of which ISA-L decodes three at once, to 12 bits or more. */
Test(truncation, short_and_long_codes_give_the_same_bytes_as_zlib_at_every_cut)
{
    struct buffer plain = {};
    uint64_t seed = 1;
    while (plain.length < 6000)
        buffer_append(&plain, &(uint8_t){(uint8_t)__builtin_ctzll(random_below(&seed, 1 << 20) | 1 << 20)}, 1);
    check_every_cut(&plain, (struct compression){GZIP_WINDOW_BITS, 6, Z_HUFFMAN_ONLY});
    check_every_cut(&plain, (struct compression){GZIP_WINDOW_BITS, 9, Z_DEFAULT_STRATEGY});
    buffer_free(&plain);
}
