/* A blob is anything that reads like a file: a source file, a decoded stream, a slice of either.
 * Every operation is safe from any thread, and obeys the current task. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct blob;
struct loan;

struct blob_size {
    uint64_t good; /* bytes that can be read */
    bool damaged;  /* reading past them fails with ERROR_DAMAGE */
    bool flawed;   /* a read has met damage, which in a file that states its size may lie among them */
};

/* What a reader that has yet to come is thought to want. */
enum expectation {
    EXPECT_SIZE, /* bytes are kept only if they are made in passing */
    EXPECT_BYTES
};

struct blob_type {
    /* May take a pass over the data. */
    int (*measure)(struct blob *blob, struct blob_size *size, struct error *err);
    /* Sets *got, which is short only at a clean end. After a failure *got good bytes are still there. */
    int (*read)(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err);
    /* Adds the start of such a read to the loan, as far as it can without a copy. May be nullptr. */
    int (*lend)(struct blob *blob, uint64_t offset, size_t length, struct loan *loan, struct error *err);
    /* Gets the size, and up to `length` bytes from the start, ready. May be nullptr. */
    void (*prepare)(struct blob *blob, uint64_t length, enum expectation expectation);
};

struct blob {
    const struct blob_type *type;
};

[[nodiscard]] static inline int blob_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    return blob->type->measure(blob, size, err);
}

[[nodiscard]] static inline int blob_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got,
                                          struct error *err)
{
    *got = 0;
    return blob->type->read(blob, offset, bytes, length, got, err);
}

[[nodiscard]] static inline int blob_lend(struct blob *blob, uint64_t offset, size_t length, struct loan *loan,
                                          struct error *err)
{
    return blob->type->lend != nullptr ? blob->type->lend(blob, offset, length, loan, err) : 0;
}

static inline void blob_prepare(struct blob *blob, uint64_t length, enum expectation expectation)
{
    if (blob->type->prepare != nullptr)
        blob->type->prepare(blob, length, expectation);
}

/* False if finding the size would take any waiting. */
bool blob_size_at_hand(struct blob *blob, struct blob_size *size);

/* An early end is damage to the file called `name`. */
[[nodiscard]] int blob_read_exactly(struct blob *blob, const char *name, uint64_t offset, void *bytes, size_t length,
                                    struct error *err);

/* For a parser that stops at an end mark, before the checksum: gives the damage that ends the blob, if any. */
[[nodiscard]] int blob_check_end(struct blob *blob, struct error *err);

/* Reads the first bytes to recognise a format, and zero-fills the rest. Damage only makes *got smaller. */
[[nodiscard]] int blob_peek(struct blob *blob, void *bytes, size_t length, size_t *got, struct error *err);

/* A range of another blob. */
struct slice {
    struct blob blob;
    struct blob *whole;
    uint64_t start, length;
};

void slice_init(struct slice *slice, struct blob *whole, uint64_t start, uint64_t length);
[[nodiscard]] int slice_measure(struct blob *blob, struct blob_size *size,
                                struct error *err); /* for other types of slice */

/* Bytes in memory, which the caller keeps alive. */
struct constant {
    struct blob blob;
    const void *bytes;
    size_t length;
};

void constant_init(struct constant *constant, const void *bytes, size_t length);

/* How many of the `length` bytes at `offset` lie within `size`. */
static inline uint64_t bytes_within(uint64_t size, uint64_t offset, uint64_t length)
{
    return offset < size ? MIN(length, size - offset) : 0;
}
