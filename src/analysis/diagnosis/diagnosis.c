#include "analysis/diagnosis/diagnosis.h"

#include "analysis/diagnosis/slow_steps.h"
#include "analysis/diagnosis/stragglers.h"

#include <stdlib.h>

constexpr double MUCH_WAITING = 0.08; /* as a share of the run */
constexpr uint64_t MIN_SAMPLES = 100;
constexpr uint64_t MIN_WINDOW_EPISODES = 3;

static bool is_cause_moving(const struct comparison *comparison)
{
    uint64_t max_caused = 0;
    ARRAY_EACH(row, &comparison->evidence->waits)
        max_caused = MAX(max_caused, row->caused);
    return (double)max_caused <= (comparison->count > 2 ? 0.6 : 0.75) * comparison->total_caused;
}

static void conclude_without_suspects(const struct comparison *comparison, struct diagnosis *diagnosis)
{
    const struct evidence *evidence = comparison->evidence;
    bool waits_much = (double)diagnosis->mean_wait >= MUCH_WAITING * comparison->duration;
    const struct candidate *leader = comparison->candidates, *median = leader + comparison->count / 2;
    /* Independent groups may differ in their transfer times, which is no lead. */
    bool has_large_lead = median->slack - leader->slack >= LARGE_LEAD * comparison->duration &&
                          (median->waiting - leader->waiting >= (median->slack - leader->slack) / 4 ||
                           (double)evidence->workers.all.items[leader->worker].compute -
                                   (double)evidence->workers.all.items[median->worker].compute >=
                               (median->slack - leader->slack) / 4);
    if (evidence->is_partial || evidence->is_damaged) {
        diagnosis->obstacle = evidence->is_partial ? OBSTACLE_MISSING_RANKS : OBSTACLE_DAMAGE;
    } else if (comparison->mean_communication == 0) {
        diagnosis->obstacle = OBSTACLE_NO_COMMUNICATION;
    } else if (waits_much && is_cause_moving(comparison)) {
        diagnosis->kind = DIAGNOSIS_MOVING_STRAGGLER;
        diagnosis->loss = diagnosis->mean_wait;
        diagnosis->episode_count = MIN(evidence->episodes.count, MAX_BLAMED_EPISODES);
        for (size_t i = 0; i < diagnosis->episode_count; i++)
            diagnosis->episodes[i] = evidence->episodes.items[i];
    } else if (comparison->mean_waiting - comparison->mean_early < MUCH_WAITING * comparison->duration &&
               comparison->mean_early < LARGE_LEAD * comparison->duration && !has_large_lead) {
        diagnosis->kind = DIAGNOSIS_BALANCED;
        diagnosis->loss = round_duration(comparison->mean_waiting);
    } else {
        diagnosis->obstacle = (double)diagnosis->mean_wait >= (comparison->mean_waiting - comparison->mean_early) / 2
                                  ? OBSTACLE_UNCONFIRMED
                                  : OBSTACLE_UNMATCHED;
    }
}

static uint32_t find_relay(const struct evidence *evidence, const struct diagnosis *diagnosis)
{
    uint64_t caused = 0;
    uint32_t relay = 0;
    for (uint32_t index = 0; index < evidence->waits.count; index++)
        relay = evidence->waits.items[index].relayed > evidence->waits.items[relay].relayed ? index : relay;
    ARRAY_EACH(suspect, &diagnosis->suspects) {
        if (*suspect == relay)
            return ID_MISSING;
        caused += evidence->waits.items[*suspect].caused;
    }
    return caused > 0 && evidence->waits.items[relay].relayed >= caused / 3 ? relay : ID_MISSING;
}

/* Waits that are hidden, or that are spent on the host, leave the others' GPUs idle while one is never so. */
static bool has_saturated_device(const struct comparison *comparison, const struct diagnosis *diagnosis)
{
    bool is_saturated = false;
    ARRAY_EACH(worker, &comparison->evidence->workers.all) {
        if (!worker->has_device)
            return false;
        is_saturated |= (double)worker->compute >= (1 - LARGE_LEAD) * comparison->duration;
    }
    return is_saturated && (double)diagnosis->mean_wait < MUCH_WAITING * comparison->duration;
}

/* Within an iteration or two, a worker that is merely out of phase with its peers looks slow. */
static bool is_window_too_short(const struct comparison *comparison)
{
    const struct evidence *evidence = comparison->evidence;
    const struct tracemount_options *options = &evidence->tables->analysis->filter->trace->options;
    uint64_t episode_count = evidence->step_count;
    ARRAY_EACH(row, &evidence->waits)
        episode_count = MAX(episode_count, row->episode_count);
    return (options->has_from || options->has_to) && comparison->sample_count == 0 &&
           comparison->mean_communication > 0 && episode_count < MIN_WINDOW_EPISODES;
}

static void withdraw_diagnosis(struct diagnosis *diagnosis, enum obstacle obstacle)
{
    diagnosis->kind = DIAGNOSIS_UNDETERMINED;
    diagnosis->obstacle = obstacle;
    diagnosis->suspects.count = diagnosis->episode_count = 0;
    diagnosis->start = diagnosis->end = ABSENT;
}

static int compare_workers(struct comparison *comparison, struct diagnosis *diagnosis, struct error *err)
{
    const struct evidence *evidence = comparison->evidence;
    rank_by_slack(comparison);
    if (comparison->sample_count > 0 && comparison->sample_count < MIN_SAMPLES &&
        evidence->matching.matched_count == 0) {
        diagnosis->obstacle = OBSTACLE_FEW_SAMPLES;
        return 0;
    }
    comparison->sample_count = evidence->matching.matched_count > 0 ? 0 : comparison->sample_count;
    int rc = find_slow_steps(comparison, diagnosis, err);
    if (rc == 0 && diagnosis->suspects.count == 0 && comparison->mean_communication > 0)
        rc = find_stragglers(comparison, MIN_LOSS, diagnosis, err);
    if (rc == 0 && diagnosis->suspects.count == 0 &&
        (evidence->matching.matched_count == 0 || has_saturated_device(comparison, diagnosis)) &&
        rank_by_work(comparison))
        rc = find_stragglers(comparison, LARGE_LEAD, diagnosis, err);
    if (diagnosis->suspects.count == 0)
        conclude_without_suspects(comparison, diagnosis);
    else if (is_window_too_short(comparison))
        withdraw_diagnosis(diagnosis, OBSTACLE_SHORT_WINDOW);
    else
        diagnosis->relay = find_relay(evidence, diagnosis);
    return rc;
}

void withdraw_unexplained_first_step(const struct evidence *evidence, struct diagnosis *diagnosis)
{
    if (diagnosis->kind != DIAGNOSIS_SLOW_STEP || evidence->matching.unmatched_calls == 0 ||
        (double)diagnosis->start - (double)evidence->tables->analysis->span.start >
            MIN_LOSS * (double)evidence->duration)
        return;
    withdraw_diagnosis(diagnosis, OBSTACLE_LOST_START);
}

int diagnose(const struct evidence *evidence, struct diagnosis *diagnosis, struct error *err)
{
    struct comparison comparison = {evidence, .count = evidence->workers.all.count,
                                    .duration = (double)evidence->duration};
    diagnosis->relay = ID_MISSING;
    diagnosis->start = diagnosis->end = ABSENT;
    if (evidence->duration == 0 || comparison.count < 2) {
        diagnosis->obstacle = evidence->duration == 0 ? OBSTACLE_NO_EVENTS : OBSTACLE_ONE_RANK;
        return 0;
    }
    if (evidence->matching.has_separate_captures) {
        diagnosis->obstacle = OBSTACLE_SEPARATE_CAPTURES;
        return 0;
    }
    ARRAY_EACH(row, &evidence->waits)
        diagnosis->mean_wait += row->wait / comparison.count;
    if ((comparison.candidates = calloc(comparison.count, sizeof(struct candidate))) == nullptr)
        return error_no_memory(err);
    int rc = compare_workers(&comparison, diagnosis, err);
    free(comparison.candidates);
    return rc;
}
