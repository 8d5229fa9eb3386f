/* What the small test programs share. Every function here ends the program on failure. */
#ifndef TESTS_TOOL_H
#define TESTS_TOOL_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "numbers.h"

struct bytes {
    unsigned char *data;
    size_t size;
};

static inline void *resize(void *block, size_t size)
{
    void *resized = realloc(block, size);
    if (resized == nullptr)
        err(1, "cannot allocate %zu bytes", size);
    return resized;
}

static inline int open_to_read(const char *path)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

/* Turns the kernel's readahead off, so that the filesystem sees the reads as they are made. */
static inline int open_without_readahead(const char *path)
{
    int fd = open_to_read(path);
    errno = posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    if (errno != 0)
        err(1, "%s: posix_fadvise", path);
    return fd;
}

/* The caller frees the data. */
static inline struct bytes read_to_end(int fd)
{
    size_t capacity = 4096;
    struct bytes all = {resize(nullptr, capacity), 0};
    for (;;) {
        ssize_t count = read(fd, all.data + all.size, capacity - all.size);
        if (count < 0)
            err(1, "read");
        if (count == 0)
            return all;
        all.size += (size_t)count;
        if (all.size == capacity) {
            capacity *= 2;
            all.data = resize(all.data, capacity);
        }
    }
}

static inline struct bytes read_file(const char *path)
{
    int fd = open_to_read(path);
    struct bytes all = read_to_end(fd);
    close(fd);
    return all;
}

/* For files too big to copy. The caller unmaps the data. */
static inline struct bytes map_file(const char *path)
{
    int fd = open_to_read(path);
    struct bytes all = {nullptr, (size_t)lseek(fd, 0, SEEK_END)};
    all.data = mmap(nullptr, all.size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (all.data == MAP_FAILED)
        err(1, "%s", path);
    close(fd);
    return all;
}

static inline void put_bytes(const void *data, size_t size)
{
    if (fwrite(data, 1, size, stdout) != size)
        err(1, "write");
}

enum byte_order {
    BIG,
    LITTLE
};

/* Returns the end of what it stored. */
static inline unsigned char *store(unsigned char *to, uint64_t value, unsigned width, enum byte_order order)
{
    for (unsigned i = 0; i < width; i++)
        to[order == BIG ? width - 1 - i : i] = (unsigned char)(value >> (8 * i));
    return to + width;
}

static inline uint64_t load(const unsigned char *from, unsigned width, enum byte_order order)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < width; i++)
        value = value << 8 | from[order == BIG ? i : width - 1 - i];
    return value;
}

static inline void put_number(uint64_t value, unsigned width, enum byte_order order)
{
    unsigned char encoded[sizeof value];
    store(encoded, value, width, order);
    put_bytes(encoded, width);
}

static inline void put_big_endian(uint64_t value, unsigned width)
{
    put_number(value, width, BIG);
}

static inline void put_string(const char *text)
{
    put_bytes(text, strlen(text));
}

/* Returns main's exit status. */
static inline int finish_output(void)
{
    if (fflush(stdout) != 0)
        err(1, "write");
    return 0;
}

/* Sends standard output to a new file from here on. */
static inline void start_file(const char *folder, const char *name)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    finish_output();
    if (freopen(path, "w", stdout) == nullptr)
        err(1, "%s", path);
}

#endif
