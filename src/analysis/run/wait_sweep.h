/* Charges waiting to its causes. At each instant, a waiting worker is followed to the worker that it waits for, and on,
 * until one is not waiting; that one is charged. Times are corrected, and count from time 0. One thread at a time. */
#pragma once

#include "analysis/run/clocks.h"
#include "table/external_sorter.h"

enum wait_pattern : uint8_t {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_LATE_ARRIVAL,
    WAIT_LATE_ROOT,
    WAIT_EARLY_ROOT,
    WAIT_PATTERN_COUNT
};

struct wait {
    int64_t start, end;
    uint32_t worker, target; /* that waits, and that it waits for */
    uint32_t function;       /* the call that waits */
    enum wait_pattern pattern;
    bool is_continuation; /* of the previous wait of that call, with another target */
    bool is_continued;
};

/* A time in which others waited because of one worker: one of its steps, or else until it arrived at a call. */
struct episode {
    uint64_t length; /* in which any did */
    int64_t since;   /* the step's start; or when the worker last waited or arrived */
    int64_t end;
    int64_t step; /* may be ABSENT */
};

constexpr size_t MAX_EPISODES = 4;

struct worker_waits {
    uint64_t wait, collective_wait; /* each is a union */
    uint64_t caused;                /* summed over those who waited */
    uint64_t relayed;               /* the waiting of others that passed through it while it waited itself */
    uint64_t episode_count;
    struct episode episodes[MAX_EPISODES]; /* the longest */
};

struct call_wait {
    uint32_t worker, function;
    enum wait_pattern pattern;
    uint64_t count, time;
};

struct step_wait {
    uint64_t file, step_index; /* among the rows of the file's table of steps */
    uint64_t wait, caused;
};

/* A worker's waiting in one of the run's bins, on its recorded clock. */
struct wait_bin_row {
    uint64_t label;
    uint32_t bin;
    uint64_t time;
};

extern const struct schema WAIT_BIN_SCHEMA;

struct wait_sweep {
    const struct clocks *clocks;
    struct external_sorter inputs[2]; /* of waits; two threads may each add to one */

    /* After wait_sweep_run(): */
    struct sweep_node *nodes;
    ARRAY(struct call_wait) calls;
    struct external_sorter steps; /* of step_wait, by file and step */
};

void wait_sweep_init(struct wait_sweep *sweep, const struct clocks *clocks);
void wait_sweep_free(struct wait_sweep *sweep);

/* Takes the part of it that lies in the window. */
[[nodiscard]] int wait_sweep_add(struct wait_sweep *sweep, size_t input, struct wait wait, struct error *err);

/* Also reads the workers' steps and hidden intervals. Writes wait_bin_rows. */
[[nodiscard]] int wait_sweep_run(struct wait_sweep *sweep, struct table_writer *writer, struct error *err);
const struct worker_waits *wait_sweep_get_totals(const struct wait_sweep *sweep, uint32_t worker);
