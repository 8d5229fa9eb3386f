/*
 * Copies FILE to standard output through one system call, without ever asking for its attributes.
 *
 *   readvia read|sendfile|copy_file_range|seek_end FILE
 *   readvia mmap|private_mmap FILE SIZE
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "tool.h"

enum {
    STEP = 1 << 20
};

static void copy_by_read(int fd)
{
    struct bytes all = read_to_end(fd);
    put_bytes(all.data, all.size);
    free(all.data);
}

static void copy_by_sendfile(int fd)
{
    ssize_t count = 1;
    while (count > 0)
        count = sendfile(STDOUT_FILENO, fd, nullptr, STEP);
    if (count < 0)
        err(1, "sendfile");
}

static void copy_by_file_range(int fd)
{
    ssize_t count = 1;
    while (count > 0)
        count = copy_file_range(fd, nullptr, STDOUT_FILENO, nullptr, STEP, 0);
    /* Most kernels refuse to cross filesystems, and callers expect that. A false end of file would fool them. */
    if (count < 0 && errno == EXDEV)
        copy_by_read(fd);
    else if (count < 0)
        err(1, "copy_file_range");
}

static void copy_mapping(int fd, size_t size, int sharing)
{
    unsigned char *mapping = mmap(nullptr, size, PROT_READ, sharing, fd, 0);
    if (mapping == MAP_FAILED)
        err(1, "mmap");
    put_bytes(mapping, size);
    munmap(mapping, size);
}

static void copy_up_to_seek_end(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    if (size < 0)
        err(1, "lseek");
    unsigned char *data = resize(nullptr, (size_t)size + 1);
    if (pread(fd, data, (size_t)size, 0) != size)
        errx(1, "SEEK_END gave %lld, which is more than can be read", (long long)size);
    put_bytes(data, (size_t)size);
    free(data);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: readvia METHOD FILE [SIZE]");
    const char *method = argv[1];
    int fd = open_to_read(argv[2]);
    if (strcmp(method, "read") == 0)
        copy_by_read(fd);
    else if (strcmp(method, "sendfile") == 0)
        copy_by_sendfile(fd);
    else if (strcmp(method, "copy_file_range") == 0)
        copy_by_file_range(fd);
    else if (strcmp(method, "seek_end") == 0)
        copy_up_to_seek_end(fd);
    else if (strcmp(method, "mmap") == 0 && argc == 4)
        copy_mapping(fd, number_argument(argv[3], 0), MAP_SHARED);
    else if (strcmp(method, "private_mmap") == 0 && argc == 4)
        copy_mapping(fd, number_argument(argv[3], 0), MAP_PRIVATE);
    else
        errx(2, "unknown method, or no size for it: %s", method);
    close(fd);
    return finish_output();
}
