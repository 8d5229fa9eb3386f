/* Writers of compressed files, in each form that is built in. */
#define ZLIB_CONST
#include "support.h"

#include <zlib.h>

/* Each writes one frame with a checksum into `*room` bytes at `out`, and leaves its length there. */
typedef bool frame_writer(uint8_t *plain, size_t length, int level, uint8_t *out, size_t *room);

#ifdef WITH_ZSTD
#include <zstd.h>

static bool write_zstd(uint8_t *plain, size_t length, int level, uint8_t *out, size_t *room)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, level % 2);
    *room = ZSTD_compress2(context, out, *room, plain, length);
    ZSTD_freeCCtx(context);
    return !ZSTD_isError(*room);
}
#endif

#ifdef WITH_XZ
#include <lzma.h>

static bool write_xz(uint8_t *plain, size_t length, int level, uint8_t *out, size_t *room)
{
    size_t size = *room;
    *room = 0;
    return lzma_easy_buffer_encode(0, level % 2 ? LZMA_CHECK_CRC32 : LZMA_CHECK_CRC64, nullptr, plain, length, out,
                                   room, size) == LZMA_OK;
}
#endif

#ifdef WITH_BZIP2
#include <bzlib.h>

static bool write_bzip2(uint8_t *plain, size_t length, int level, uint8_t *out, size_t *room)
{
    unsigned size = (unsigned)*room;
    int status = BZ2_bzBuffToBuffCompress((char *)out, &size, (char *)plain, (unsigned)length, MAX(level, 1), 0, 0);
    *room = size;
    return status == BZ_OK;
}
#endif

#ifdef WITH_LZ4
#include <lz4frame.h>

static bool write_lz4(uint8_t *plain, size_t length, int level, uint8_t *out, size_t *room)
{
    LZ4F_preferences_t preferences = {
        .frameInfo = {.contentChecksumFlag = LZ4F_contentChecksumEnabled, .contentSize = level % 2 ? length : 0},
        .compressionLevel = level};
    *room = LZ4F_compressFrame(out, *room, plain, length, &preferences);
    return !LZ4F_isError(*room);
}
#endif

static const struct {
    const char *suffix;
    frame_writer *write_frame;
} forms[FORM_COUNT] = {
    [FORM_GZIP] = {"gz", nullptr},       [FORM_ZLIB] = {"z", nullptr},
    [FORM_OTF] = {"z", nullptr},         [FORM_SYNC_FLUSHED] = {"z", nullptr},
#ifdef WITH_ZSTD
    [FORM_ZSTD] = {"zst", write_zstd},
#endif
#ifdef WITH_XZ
    [FORM_XZ] = {"xz", write_xz},
#endif
#ifdef WITH_BZIP2
    [FORM_BZIP2] = {"bz2", write_bzip2},
#endif
#ifdef WITH_LZ4
    [FORM_LZ4] = {"lz4", write_lz4},
#endif
};

const char *form_suffix(enum form form)
{
    return forms[form].suffix;
}

static struct buffer deflate_pieces(const struct buffer *plain, enum form form, int level, size_t piece)
{
    static const int flushes[] = {Z_FINISH, Z_FULL_FLUSH, Z_FULL_FLUSH, Z_SYNC_FLUSH};
    struct buffer out = {0};
    z_stream stream = {.next_in = plain->data};
    cr_assert_eq(deflateInit2(&stream, level, Z_DEFLATED, form == FORM_GZIP ? 31 : 15, 8, Z_DEFAULT_STRATEGY), Z_OK);
    size_t done = 0;
    do {
        stream.avail_in = (uInt)MIN(piece, plain->length - done);
        done += stream.avail_in;
        size_t room = deflateBound(&stream, stream.avail_in) + 64;
        stream.next_out = buffer_room(&out, room);
        stream.avail_out = (uInt)room;
        if (deflate(&stream, form == FORM_ZLIB && done == plain->length ? Z_FINISH : flushes[form]) == Z_STREAM_END)
            deflateReset(&stream);
        out.length += room - stream.avail_out;
    } while (done < plain->length);
    deflateEnd(&stream);
    return out;
}

struct buffer pack_pieces(const struct buffer *plain, enum form form, int level, size_t piece)
{
    if (forms[form].write_frame == nullptr)
        return deflate_pieces(plain, form, level, piece);
    struct buffer out = {0};
    size_t done = 0;
    do {
        size_t length = MIN(piece, plain->length - done), room = length + length / 8 + KIB;
        uint8_t *start = length > 0 ? plain->data + done : (uint8_t *)"", *to = buffer_room(&out, room);
        cr_assert(forms[form].write_frame(start, length, level, to, &room));
        out.length += room;
        done += length;
    } while (done < plain->length);
    return out;
}
