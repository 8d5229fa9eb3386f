/* The failures that readers were told of, for the exit status. Thread-safe. */
#pragma once

#include "base/basics.h"

struct failures;

struct failures *failures_new(void);
void failures_free(struct failures *failures);

/* Call either before the reply. The second is for a read that was to fill the page cache. */
void failures_note(struct failures *failures, int code);
void failures_note_cached_read(struct failures *failures, int code, uint64_t node, uint64_t offset, size_t length);

/* ERROR_DAMAGE if a reader met damage, or else EIO if one met another failure, or 0. */
int failures_worst(const struct failures *failures);
