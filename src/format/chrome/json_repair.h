/* Writes what the lenient lexer read as valid JSON in UTF-8, with no white space. A missing value becomes null. A bare
 * word becomes a string, as does nesting that is broken or very deep. */
#pragma once

#include "format/chrome/scanner.h"

/* Appends the two parts of a `struct event_arguments`. Ids become hashes with `id_seed`. */
void json_repair_arguments(const struct scanned *event, uint64_t id_seed, struct buffer *values,
                           struct buffer *attributes);
