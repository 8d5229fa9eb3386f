#include "io/loan.h"

static void add_piece(struct loan *loan, void *bytes, size_t length)
{
    loan->pieces[loan->count++] = (struct iovec){bytes, length};
    loan->length += length;
}

void loan_add(struct loan *loan, void *bytes, size_t length, void *holder)
{
    loan->holders[loan->lent++] = holder;
    add_piece(loan, bytes, length);
}

int loan_borrow(struct loan *loan, struct blob *blob, uint64_t offset, size_t length, struct error *err)
{
    int rc = blob_lend(blob, offset, length, loan, err);
    if (rc != 0 || loan->complete || loan->length == length)
        return rc;
    size_t got, rest = length - loan->length;
    uint8_t *room = buffer_room(&loan->copy, rest);
    if (room == nullptr)
        return error_no_memory(err);
    rc = blob_read(blob, offset + loan->length, room, rest, &got, err);
    add_piece(loan, room, got);
    return rc;
}

void loan_end(struct loan *loan)
{
    if (loan->lent > 0)
        loan->take_back(loan);
    buffer_free(&loan->copy);
    *loan = (struct loan){0};
}
