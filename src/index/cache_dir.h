/* The directory of saved indexes. It may hold other files, which are left alone. */
#pragma once

#include "base/basics.h"
#include "base/error.h"

#define INDEX_SUFFIX ".index"
#define UNFINISHED_SUFFIX ".unfinished"

/* Makes the directory, private to its owner, if it is missing. */
[[nodiscard]] int cache_dir_open(const char *path, int *directory, struct error *err);

/* Deletes the least recently used indexes until the rest fit in `limit`, and what killed writers left.
 * False if `newest` alone does not fit, in which case only that one goes. */
bool cache_dir_trim(int directory, uint64_t limit, const char *newest);
