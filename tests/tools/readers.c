/* Access patterns that no stock tool has, timed.
 *
 *   readers random COUNT FILE   COUNT reads of 4 KiB at seeded offsets; the time is the median read's
 *   readers turns FILE...       holds every file open and reads 4 KiB of each in turn; the time is the total
 *
 * The bytes go to standard output in the order read, to be compared with a run on plain copies. The time goes to
 * standard error as "seconds: S".
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "numbers.h"

enum {
    BLOCK = 4096
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        err(1, "calloc");
    return memory;
}

static int open_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

/* Copies one block to standard output. Returns its length, which is short only at the end of the file. */
static size_t copy_block(int fd, const char *path, off_t offset)
{
    char block[BLOCK];
    ssize_t length = pread(fd, block, sizeof block, offset);
    if (length < 0)
        err(1, "%s: byte %lld", path, (long long)offset);
    if (fwrite(block, 1, (size_t)length, stdout) != (size_t)length)
        err(1, "standard output");
    return (size_t)length;
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double read_at_random(size_t count, const char *path)
{
    int fd = open_file(path);
    off_t blocks = lseek(fd, 0, SEEK_END) / BLOCK;
    if (blocks < 1)
        errx(1, "%s: smaller than one block", path);
    double *times = allocate(count, sizeof *times);
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        off_t offset = (off_t)random_below(&state, (uint64_t)blocks) * BLOCK;
        double start = now();
        if (copy_block(fd, path, offset) != BLOCK)
            errx(1, "%s: short read at byte %lld", path, (long long)offset);
        times[i] = now() - start;
    }
    qsort(times, count, sizeof *times, compare_times);
    double median = times[count / 2];
    free(times);
    close(fd);
    return median;
}

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        err(1, "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
        err(1, "setrlimit");
}

static double read_in_turns(size_t count, char **paths)
{
    raise_descriptor_limit();
    int *fds = allocate(count, sizeof *fds);
    double start = now();
    for (size_t i = 0; i < count; i++)
        fds[i] = open_file(paths[i]);
    size_t unfinished = count;
    for (off_t offset = 0; unfinished > 0; offset += BLOCK) {
        for (size_t i = 0; i < count; i++) {
            if (fds[i] < 0 || copy_block(fds[i], paths[i], offset) == BLOCK)
                continue;
            close(fds[i]);
            fds[i] = -1;
            unfinished--;
        }
    }
    free(fds);
    return now() - start;
}

int main(int argc, char **argv)
{
    double seconds = 0;
    if (argc == 4 && strcmp(argv[1], "random") == 0)
        seconds = read_at_random(number_argument(argv[2], 1), argv[3]);
    else if (argc > 2 && strcmp(argv[1], "turns") == 0)
        seconds = read_in_turns((size_t)argc - 2, argv + 2);
    else
        errx(2, "usage: readers random COUNT FILE | readers turns FILE...");
    if (fflush(stdout) != 0)
        err(1, "standard output");
    (void)fprintf(stderr, "seconds: %.9f\n", seconds);
    return 0;
}
