#include "io/blob.h"

#include "io/task.h"

bool blob_size_at_hand(struct blob *blob, struct blob_size *size)
{
    struct error ignored;
    /* With no gate, so that it does not wait for a turn either, and may be called under a lock. */
    struct task before = *task_current();
    *task_current() = (struct task){.must_not_wait = true};
    int rc = blob_measure(blob, size, &ignored);
    *task_current() = before;
    return rc == 0;
}

int blob_read_exactly(struct blob *blob, const char *name, uint64_t offset, void *bytes, size_t length,
                      struct error *err)
{
    size_t got;
    int rc = length > 0 ? blob_read(blob, offset, bytes, length, &got, err) : 0;
    if (rc == 0 && length > 0 && got < length)
        return error_damage(err, name, offset + got, "the file ends too early");
    return rc;
}

int blob_check_end(struct blob *blob, struct error *err)
{
    struct blob_size size;
    int rc = blob_measure(blob, &size, err);
    return rc != 0 || !size.damaged ? rc : blob_read(blob, size.good, &(uint8_t){}, 1, &(size_t){}, err);
}

int blob_peek(struct blob *blob, void *bytes, size_t length, size_t *got, struct error *err)
{
    int rc = blob_read(blob, 0, bytes, length, got, err);
    memset((char *)bytes + *got, 0, length - *got);
    return rc == ERROR_DAMAGE ? 0 : rc;
}

int slice_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    (void)err;
    *size = (struct blob_size){.good = CONTAINER_OF(blob, struct slice, blob)->length};
    return 0;
}

static int slice_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    const struct slice *slice = CONTAINER_OF(blob, struct slice, blob);
    length = bytes_within(slice->length, offset, length);
    return length > 0 ? blob_read(slice->whole, slice->start + offset, bytes, length, got, err) : 0;
}

static int slice_lend(struct blob *blob, uint64_t offset, size_t length, struct loan *loan, struct error *err)
{
    const struct slice *slice = CONTAINER_OF(blob, struct slice, blob);
    length = bytes_within(slice->length, offset, length);
    return length > 0 ? blob_lend(slice->whole, slice->start + offset, length, loan, err) : 0;
}

void slice_init(struct slice *slice, struct blob *whole, uint64_t start, uint64_t length)
{
    /* No prepare: slices that are read in order are one run of the whole, which reads ahead by itself. */
    static const struct blob_type type = {.measure = slice_measure, .read = slice_read, .lend = slice_lend};
    *slice = (struct slice){.blob = {&type}, .whole = whole, .start = start, .length = length};
}

static int constant_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    (void)err;
    *size = (struct blob_size){.good = CONTAINER_OF(blob, struct constant, blob)->length};
    return 0;
}

static int constant_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    (void)err;
    const struct constant *constant = CONTAINER_OF(blob, struct constant, blob);
    *got = bytes_within(constant->length, offset, length);
    if (*got > 0)
        memcpy(bytes, (const char *)constant->bytes + offset, *got);
    return 0;
}

void constant_init(struct constant *constant, const void *bytes, size_t length)
{
    static const struct blob_type type = {.measure = constant_measure, .read = constant_read};
    *constant = (struct constant){.blob = {&type}, .bytes = bytes, .length = length};
}
