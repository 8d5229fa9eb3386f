/* Decides who is slow. A worker is named only if the waiting and its own time agree. */
#pragma once

#include "analysis/diagnosis/evidence.h"

enum diagnosis_kind : uint8_t {
    DIAGNOSIS_UNDETERMINED,
    DIAGNOSIS_STRAGGLER,
    DIAGNOSIS_SLOW_STEP,
    DIAGNOSIS_MOVING_STRAGGLER,
    DIAGNOSIS_BALANCED
};

/* Why a diagnosis is undetermined. */
enum obstacle : uint8_t {
    OBSTACLE_NO_EVENTS,
    OBSTACLE_ONE_RANK,
    OBSTACLE_SEPARATE_CAPTURES,
    OBSTACLE_FEW_SAMPLES,
    OBSTACLE_MISSING_RANKS,
    OBSTACLE_DAMAGE,
    OBSTACLE_NO_COMMUNICATION,
    OBSTACLE_UNMATCHED,
    OBSTACLE_LOST_START,
    OBSTACLE_SHORT_WINDOW,
    OBSTACLE_UNCONFIRMED
};

constexpr size_t MAX_BLAMED_EPISODES = 16;

/* Zeroed, it is empty. */
struct diagnosis {
    enum diagnosis_kind kind;
    enum obstacle obstacle;
    ARRAY(uint32_t) suspects; /* workers, the slowest first */
    bool is_by_comparison;    /* rather than by matched waits */
    uint64_t loss;            /* what it costs a typical peer */
    uint64_t mean_wait;       /* that was matched */
    uint32_t relay;           /* the worker through which much of the waiting passes, or ID_MISSING */
    int64_t start, end;       /* ABSENT if it lasts throughout, or the time is not known */
    /* The slow steps; or the longest waits, if their cause moves. */
    size_t episode_count;
    struct episode_row episodes[MAX_BLAMED_EPISODES];
};

/* For a diagnosis that no function explains. If calls were lost, a wait in the first step may be among them, and then
 * looks like work; so this makes such a slow step undetermined. */
void withdraw_unexplained_first_step(const struct evidence *evidence, struct diagnosis *diagnosis);

/* Free diagnosis->suspects.items however this ends. */
[[nodiscard]] int diagnose(const struct evidence *evidence, struct diagnosis *diagnosis, struct error *err);
