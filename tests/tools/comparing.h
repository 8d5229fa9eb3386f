/* Checks reads of a mounted file against the bytes that it should hold. */
#ifndef TESTS_COMPARING_H
#define TESTS_COMPARING_H

#include <string.h>

#include "tool.h"

struct comparison {
    const char *path;
    int fd;
    struct bytes expected;
};

static inline struct comparison comparison_open(const char *path, const char *expected_path)
{
    return (struct comparison){path, open_without_readahead(path), read_file(expected_path)};
}

/* Reads `size` bytes at `offset`, which may run past the end, and ends the program unless they are right. */
static inline void comparison_check(const struct comparison *file, size_t offset, size_t size)
{
    size_t left = offset < file->expected.size ? file->expected.size - offset : 0;
    size_t wanted = size < left ? size : left;
    unsigned char *data = resize(nullptr, size + 1);
    ssize_t count = pread(file->fd, data, size, (off_t)offset);
    if (count < 0)
        err(1, "%s: at byte %zu", file->path, offset);
    if ((size_t)count != wanted)
        errx(1, "%s: got %zd bytes at %zu, not %zu", file->path, count, offset, wanted);
    if (wanted > 0 && memcmp(data, file->expected.data + offset, wanted) != 0)
        errx(1, "%s: wrong bytes in the %zu at %zu", file->path, wanted, offset);
    free(data);
}

static inline void comparison_close(struct comparison *file)
{
    close(file->fd);
    free(file->expected.data);
}

#endif
