/* An unlinked temporary file, created when it is first needed. Freed space is reused, and returned to the filesystem.
 * Thread-safe. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/report.h"

struct spill;

/* `directory` may be nullptr for the default. Nothing is ever made within `forbidden`, a real path. */
[[nodiscard]] int spill_new(const char *directory, const char *forbidden, struct report *report, struct spill **made,
                            struct error *err);
void spill_free(struct spill *spill);

/* The two are kept in separate segments of the file, since a segment is returned only when all of it is free. */
enum spill_lifetime : bool {
    SPILL_LONG_LIVED,
    SPILL_SHORT_LIVED
};

/* False for some seconds after a write has failed. */
bool spill_is_writable(const struct spill *spill);

/* False, with a warning, if there is no space. */
bool spill_write(struct spill *spill, const struct buffer *bytes, enum spill_lifetime lifetime, uint64_t *offset);
bool spill_read(struct spill *spill, uint64_t offset, void *bytes, size_t length);

/* Takes exactly the range of one write. */
void spill_release(struct spill *spill, uint64_t offset, size_t length);

/* Appends the content of the chunk at *offset, and moves that past it. */
bool spill_read_chunk(struct spill *spill, uint64_t *offset, struct buffer *out);
