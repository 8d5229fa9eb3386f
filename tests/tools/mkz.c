/*
 * Compresses standard input to a zlib stream with a flush after every SEGMENT bytes.
 *
 *   mkz STYLE SEGMENT [LEVEL]
 *
 *   otf       full flushes and no end, as OTF writes
 *   doubled   the same with an empty segment after each, as newer OTF libraries sometimes write
 *   sync      flushes that leave the same marker but keep the history
 *   finished  full flushes, then a final block and the Adler-32
 *
 * Level 0 stores the input as it is, so markers in the input become false markers in the output.
 */
#include <string.h>

#include "deflating.h"

struct style {
    const char *name;
    int flush;
    int last_flush;
    bool doubled;
};

static const struct style *find_style(const char *name)
{
    static const struct style styles[] = {
        {"otf", Z_FULL_FLUSH, Z_FULL_FLUSH, false},
        {"doubled", Z_FULL_FLUSH, Z_FULL_FLUSH, true},
        {"sync", Z_SYNC_FLUSH, Z_SYNC_FLUSH, false},
        {"finished", Z_FULL_FLUSH, Z_FINISH, false},
    };
    for (size_t i = 0; i < sizeof styles / sizeof *styles; i++)
        if (strcmp(styles[i].name, name) == 0)
            return &styles[i];
    errx(2, "unknown style: %s", name);
}

int main(int argc, char **argv)
{
    static const unsigned char empty_segment[] = {0, 0, 0, 0xff, 0xff};
    if (argc < 3)
        errx(2, "usage: mkz otf|doubled|sync|finished SEGMENT [LEVEL]");
    const struct style *style = find_style(argv[1]);
    size_t segment = number_argument(argv[2], 1);

    z_stream stream;
    start_deflate(&stream, argc > 3 ? (int)number_argument(argv[3], 0) : 1, MAX_WBITS);
    struct bytes input = read_to_end(STDIN_FILENO);
    size_t done = 0;
    do {
        size_t left = input.size - done;
        struct bytes piece = {input.data + done, left < segment ? left : segment};
        done += piece.size;
        put_deflated(&stream, piece, done == input.size ? style->last_flush : style->flush);
        if (style->doubled)
            put_bytes(empty_segment, sizeof empty_segment);
    } while (done < input.size);
    deflateEnd(&stream);
    free(input.data);
    return finish_output();
}
