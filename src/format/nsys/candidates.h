/* The parts of all files, while they are sorted into runs and given their ranks. */
#pragma once

#include "format/nsys/nsys.h"

struct candidate {
    struct nsys_part part;
    const struct entry *entry;
    int64_t rank;       /* or ABSENT */
    int64_t start, end; /* in UTC, if it has events */
    uint32_t run;
    bool is_rank_from_environment;
};

struct candidates {
    struct trace *trace;
    ARRAY(struct candidate) all;
};

/* A file that is empty, or damaged before its first event, cannot be compared with the others. */
static inline bool candidate_has_events(const struct candidate *candidate)
{
    return candidate->part.file->survey.processes.count > 0;
}

static inline const struct nsys_session *candidate_get_session(const struct candidate *candidate)
{
    return &candidate->part.file->survey.summary.session;
}

/* One process has several files if its capture range repeats. */
bool candidates_are_one_process(const struct candidate *first, const struct candidate *second);

/* By rank, host, device, process and time. Those with no rank come first. */
void candidates_sort(struct candidates *candidates);

/* Of sorted candidates: the second of two processes with one rank, or nullptr. With `directories_differ`, only if
 * their files are in different directories. */
const struct candidate *candidates_find_conflict(const struct candidates *candidates, bool directories_differ);

/* Removes the copies of a session. Of several runs, keeps the one with most processes, and of those the latest. */
void candidates_keep_one_run(struct candidates *candidates);
