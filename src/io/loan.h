/* Bytes of a blob, held where they lie, for a reader that only passes them on. A zeroed loan is empty. */
#pragma once

#include "io/blob.h"

#include <sys/uio.h>

enum {
    MOST_LENT_PIECES = 16
};

struct loan {
    struct iovec pieces[MOST_LENT_PIECES + 1]; /* in order; the last may be `copy` */
    size_t count, length;
    struct buffer copy; /* what could not be lent */
    /* Set by the lender: */
    void *lender;
    void *holders[MOST_LENT_PIECES];
    size_t lent;
    bool complete; /* no rest is left to be copied */
    void (*take_back)(struct loan *loan);
};

/* As blob_read(), into an empty loan. End the loan even after a failure. */
[[nodiscard]] int loan_borrow(struct loan *loan, struct blob *blob, uint64_t offset, size_t length, struct error *err);

/* For the lender, while the loan is not full. */
void loan_add(struct loan *loan, void *bytes, size_t length, void *holder);

static inline bool loan_is_full(const struct loan *loan)
{
    return loan->lent == MOST_LENT_PIECES;
}

/* Leaves it empty. */
void loan_end(struct loan *loan);
