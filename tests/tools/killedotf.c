/*
 * Writes compressed streams through the real OTF library, and dies of SIGKILL before it closes them. Each rank makes
 * CALLS calls, but for the last, whose few calls leave an empty file.
 *
 *   killedotf DIR/NAME RANKS CALLS
 */
#include <otf.h>
#include <signal.h>

#include "numbers.h"

enum {
    BUFFER = 16384,
    FEW_CALLS = 800 /* over one buffer of text, and under one once compressed */
};

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: killedotf DIR/NAME RANKS CALLS");
    uint32_t ranks = number_argument(argv[2], 2);
    uint32_t calls = number_argument(argv[3], 1);
    OTF_FileManager *files = OTF_FileManager_open(ranks);
    OTF_Writer *writer = files ? OTF_Writer_open(argv[1], 0, files) : nullptr;
    if (!writer)
        errx(1, "cannot create %s", argv[1]);
    OTF_Writer_setCompression(writer, 4);
    OTF_Writer_setBufferSizes(writer, BUFFER);
    OTF_Writer_setZBufferSizes(writer, BUFFER);

    uint64_t seed = 1, now = 1000;
    for (uint32_t process = 1; process <= ranks; process++) {
        OTF_Writer_assignProcess(writer, process, process);
        for (uint32_t call = 0; call < (process < ranks ? calls : FEW_CALLS); call++) {
            uint32_t function = 1 + (uint32_t)random_below(&seed, 50);
            OTF_Writer_writeEnter(writer, now += 1 + random_below(&seed, 5000), function, process, 0);
            OTF_Writer_writeLeave(writer, now += 1 + random_below(&seed, 5000), function, process, 0);
        }
    }
    return raise(SIGKILL);
}
