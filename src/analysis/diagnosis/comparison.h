/* Orders the workers by their own time, for the searches for slow steps and for stragglers. */
#pragma once

#include "analysis/diagnosis/diagnosis.h"

/* Shares of the run. */
constexpr double MIN_LOSS = 0.05;
constexpr double LARGE_LEAD = 0.10;

/* A slow worker has less slack than its peers. */
struct candidate {
    double slack;   /* the time in which it does not work */
    double waiting; /* the part of that which is, or may be, waiting */
    double early;   /* the part of that after its end */
    uint32_t worker;
};

struct comparison {
    const struct evidence *evidence;
    struct candidate *candidates; /* least slack first */
    size_t count;
    bool is_by_work;
    double duration;
    double mean_waiting, mean_early, mean_communication, total_caused;
    uint64_t sample_count; /* of the sampled worker that has most; 0 if the trace is not sampled */
};

/* Fills the candidates and the means, from each worker's time in communication. */
void rank_by_slack(struct comparison *comparison);

/* Where the trace shows no waiting, all that is not work may be. False if the files may well not be peers. */
bool rank_by_work(struct comparison *comparison);

/* At least how much longer than the median a worker works, even if all that its trace lacks was slack. */
double get_min_lead(const struct comparison *comparison, uint32_t index, double baseline);

/* Whether its trace lacks the start or the end. What it did there is unknown, and may look like work. */
bool has_lost_edge(const struct evidence *evidence, uint32_t index);

[[nodiscard]] int add_suspect(struct diagnosis *diagnosis, uint32_t worker, struct error *err);
