/* What a format can tell, from a file's name alone, of how its records end. All zero if nothing is known. */
#pragma once

#include "codec/codec.h"

enum {
    FRAMING_BLANK_LIMIT = 64
};

struct framing {
    struct line_rule lines;
    /* For records that are no lines: lowers *size to the end of the last whole one. May be nullptr. */
    int (*find_last_end)(struct blob *blob, const char *name, uint64_t *size, struct error *err);
    /* Whether a whole file, shorter than the limit above, lacks what its readers need. Only for files with stand-ins.
     */
    bool (*is_blank)(const char *bytes, size_t length);
    bool is_private; /* it may hold secrets, such as an environment, so the index keeps none of its bytes */
};
