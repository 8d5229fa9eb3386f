/*
 * Cuts a sound megatrace, or a trace.db of version 4.0, into .hpctrace files on disk. The former's get names that merge
 * back in the same order; the latter's are named by profile index.
 *
 *   hpcsplit FILE DIR
 */
#include "hpctrace.h"

enum {
    BATCH = 8192 * RECORD
};

static void split_megatrace(struct bytes file, const char *folder)
{
    unsigned count = (unsigned)load(file.data + 4, 4, BIG);
    for (unsigned i = 0; i < count; i++) {
        const unsigned char *row = file.data + MEGATRACE_HEADER + (size_t)i * MEGATRACE_ROW;
        uint64_t start = load(row + 8, 8, BIG);
        uint64_t end = i + 1 < count ? load(row + MEGATRACE_ROW + 8, 8, BIG) : file.size - 8;
        char name[80];
        (void)snprintf(name, sizeof name, "trace-%06u-%03u-00000000-%06u-0.hpctrace", (unsigned)load(row, 4, BIG),
                       (unsigned)load(row + 4, 4, BIG), i);
        start_file(folder, name);
        put_bytes(file.data + start, end - start);
    }
}

/* This is the benchmark's baseline, so it swaps whole words rather than bytes. */
static void put_swapped(const unsigned char *records, size_t size)
{
    static unsigned char batch[BATCH];
    for (size_t at = 0; at < size; at += RECORD) {
        uint32_t words[3];
        memcpy(words, records + at, RECORD);
        uint32_t swapped[] = {__builtin_bswap32(words[1]), __builtin_bswap32(words[0]), __builtin_bswap32(words[2])};
        memcpy(batch + at, swapped, RECORD);
    }
    put_bytes(batch, size);
}

static void split_trace_db(struct bytes file, const char *folder)
{
    const unsigned char *section = file.data + load(file.data + 24, 8, LITTLE);
    const unsigned char *row = file.data + load(section, 8, LITTLE);
    for (uint64_t left = load(section + 8, 4, LITTLE); left > 0; left--, row += section[12]) {
        char name[80];
        (void)snprintf(name, sizeof name, "line%07u.hpctrace", (unsigned)load(row, 4, LITTLE));
        start_file(folder, name);
        put_trace_header();
        uint64_t end = load(row + 16, 8, LITTLE);
        for (uint64_t at = load(row + 8, 8, LITTLE); at < end; at += BATCH)
            put_swapped(file.data + at, end - at < BATCH ? end - at : BATCH);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: hpcsplit FILE DIR");
    struct bytes file = map_file(argv[1]);
    if (file.data[0] == 'H')
        split_trace_db(file, argv[2]);
    else
        split_megatrace(file, argv[2]);
    return finish_output();
}
