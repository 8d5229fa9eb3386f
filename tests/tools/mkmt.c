/*
 * Merges traces into an HPCToolkit megatrace on standard output, in the order given.
 *
 *   mkmt RANK THREAD FILE [RANK THREAD FILE]...
 */
#include "hpctrace.h"

struct entry {
    uint64_t rank;
    uint64_t thread;
    struct bytes trace;
};

int main(int argc, char **argv)
{
    if (argc < 4 || argc % 3 != 1)
        errx(2, "usage: mkmt RANK THREAD FILE [RANK THREAD FILE]...");
    size_t count = (size_t)argc / 3;
    struct entry *entries = resize(nullptr, count * sizeof *entries);
    unsigned type = 0;
    for (size_t i = 0; i < count; i++) {
        char **words = &argv[1 + 3 * i];
        entries[i] = (struct entry){number_argument(words[0], 0), number_argument(words[1], 0), read_file(words[2])};
        type |= (entries[i].rank != 0 ? HAS_RANKS : 0) | (entries[i].thread != 0 ? HAS_THREADS : 0);
    }

    put_big_endian(type, 4);
    put_big_endian(count, 4);
    uint64_t offset = MEGATRACE_HEADER + MEGATRACE_ROW * count;
    for (size_t i = 0; i < count; i++) {
        put_megatrace_row(entries[i].rank, entries[i].thread, offset);
        offset += entries[i].trace.size;
    }
    for (size_t i = 0; i < count; i++) {
        put_bytes(entries[i].trace.data, entries[i].trace.size);
        free(entries[i].trace.data);
    }
    put_big_endian(MEGATRACE_MARKER, 8);
    free(entries);
    return finish_output();
}
