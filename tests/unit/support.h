/* Shared by the unit tests: a scratch folder, seeded data, and writers of compressed files. */
#pragma once

#include "base/buffer.h"

#include <criterion/criterion.h>
#include <tracemount/tracemount.h>

/* For a suite's .init and .fini. The folder is the working directory in between, with an empty "trace" in it. */
void scratch_enter(void);
void scratch_leave(void);

void write_file(const char *path, const void *bytes, size_t length);

uint64_t random_below(uint64_t *seed, uint64_t bound);

/* Stretches of lines, zeros and noise, ending in a newline. */
struct buffer random_content(uint64_t *seed, size_t length);

enum form {
    FORM_GZIP,
    FORM_ZLIB,
    FORM_OTF,
    FORM_SYNC_FLUSHED,
    FORM_ZSTD,
    FORM_XZ,
    FORM_BZIP2,
    FORM_LZ4,
    FORM_COUNT
};

/* nullptr if the form is not built in. */
const char *form_suffix(enum form form);

/* A piece is a segment of zlib, and a member or frame otherwise. Frames state their size at odd levels. */
struct buffer pack_pieces(const struct buffer *plain, enum form form, int level, size_t piece);

/* Opens "trace", with its index in "cache" unless the options say no_cache. */
struct tracemount *open_trace(struct tracemount_options options);

/* Reads to the end or to a failure, whose code it gives. */
int read_whole(struct tracemount *trace, const char *path, struct buffer *out);
