/*
 * Writes seeded test data to standard output.
 *
 *   mkdata text SEED BYTES        lines like OTF's events; the last byte is a newline
 *   mkdata hpctrace SEED RECORDS  an HPCToolkit trace of version 01.01
 */
#include <string.h>

#include "hpctrace.h"

static char *append_line(char *end, const char *keyword, uint64_t value)
{
    end = stpcpy(end, keyword);
    int shift = 0;
    while (shift < 60 && value >> (shift + 4) != 0)
        shift += 4;
    for (; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[(value >> shift) & 15];
    *end++ = '\n';
    return end;
}

static void put_text(uint64_t seed, uint64_t bytes)
{
    uint64_t time = 1000000;
    while (bytes > 0) {
        char record[64];
        time += random_below(&seed, 4000);
        char *end = append_line(record, "", time);
        end = append_line(end, random_below(&seed, 2) ? "*1\nE" : "*1\nL", random_below(&seed, 60));
        size_t size = (size_t)(end - record);
        if (size > bytes) {
            size = bytes;
            record[size - 1] = '\n';
        }
        put_bytes(record, size);
        bytes -= size;
    }
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "text") == 0)
        put_text(number_argument(argv[2], 0), number_argument(argv[3], 0));
    else if (argc == 4 && strcmp(argv[1], "hpctrace") == 0)
        put_hpctrace(number_argument(argv[2], 0), number_argument(argv[3], 0));
    else
        errx(2, "usage: mkdata text SEED BYTES | mkdata hpctrace SEED RECORDS");
    return finish_output();
}
