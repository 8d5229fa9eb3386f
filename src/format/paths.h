/* What a file's path says, in a directory of no known format. All take paths without a compression suffix. */
#pragma once

#include "base/report.h"

/* The rank that a path states, by the word "rank" or as -N-of-M. */
bool path_rank(const char *path, uint32_t *rank);
bool path_rank_in_job(const char *path, uint32_t *rank); /* not a rank within one host */

/* As path_rank(), but warns of a number that exceeds the limit. */
bool path_parse_rank(const char *path, struct report *report, uint32_t *rank);

struct extension {
    const char *start; /* at its dot */
    size_t length;     /* 0 if there is none */
    bool is_numbered;  /* the name ends in a number, as out.3 and app.log.3 do. That is no part of the extension */
};

struct extension path_extension(const char *name);

enum output {
    OUTPUT_NONE,
    OUTPUT_STDOUT,
    OUTPUT_STDERR
};

extern const char *const output_words[];

/* Which of the words "stdout" and "stderr" comes last in a path. */
enum output path_output(const char *path);
