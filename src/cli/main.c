#include "cli/cli.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

/* Otherwise a source file or the FUSE device could become standard output. */
static void fill_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

/* Buffers are filled by one thread and freed by another. In one heap that keeps its pages, they are reused with no
 * page faults, and free space is not stranded in the heaps of idle threads. */
static void tune_allocator(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, (int)(6 * MIB));
    mallopt(M_TRIM_THRESHOLD, (int)(24 * MIB));
    mallopt(M_TOP_PAD, (int)(2 * MIB));
}

int main(int argc, char **argv)
{
    fill_standard_streams();
    tune_allocator();
    struct invocation invocation = {.mount = {.umask = 077}};
    int status = options_parse(argc, argv, &invocation) ? invocation.mode(&invocation) : EXIT_USAGE;
    buffer_free(&invocation.fuse_options);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write to standard output: %m");
        return EXIT_FAILED;
    }
    return status;
}
