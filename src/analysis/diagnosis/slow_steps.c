#include "analysis/diagnosis/slow_steps.h"

/* How much longer slow steps hold the others up than any other step. */
constexpr double EPISODE_GAP = 2.5;
constexpr size_t MAX_SLOW_STEPS = 3;

static double get_extent(const struct episode *episode)
{
    return (double)episode->end - (double)episode->since;
}

static bool are_concurrent(const struct episode *a, const struct episode *b)
{
    if (a->step != ABSENT && b->step != ABSENT)
        return a->step == b->step;
    double overlap = (double)MIN(a->end, b->end) - (double)MAX(a->since, b->since);
    return overlap > 0 && overlap >= MAX(get_extent(a), get_extent(b)) / 2;
}

/* Whether `count` steps are too many to be exceptions. A window may leave a straggler only a few episodes. */
static bool are_most_steps(const struct evidence *evidence, const struct episode_row *row, size_t count)
{
    if (row->episode.step != ABSENT)
        return 2 * count > evidence->step_count;
    return trace_filter_has_window(evidence->tables->analysis->filter) && count > 1 &&
           2 * count > evidence->waits.items[row->worker].episode_count;
}

/* How many of the longest episodes stand out from all others and lie in a few steps; their time goes to *excess. */
static size_t count_outlying_episodes(const struct comparison *comparison, double *excess)
{
    const struct episode_row *rows = comparison->evidence->episodes.items;
    size_t row_count = comparison->evidence->episodes.count, step_count = 0;
    double length = 0, covered = 0;
    for (size_t i = 0; i < MIN(row_count, MAX_BLAMED_EPISODES); i++) {
        bool is_new_step = true;
        for (size_t j = 0; j < i; j++)
            is_new_step &= !are_concurrent(&rows[i].episode, &rows[j].episode);
        if (is_new_step) {
            length += (double)rows[i].episode.length;
            covered += get_extent(&rows[i].episode);
            step_count++;
        }
        if (step_count > MAX_SLOW_STEPS || covered > 0.8 * comparison->duration ||
            are_most_steps(comparison->evidence, &rows[i], step_count))
            break;
        double next = i + 1 < row_count ? (double)rows[i + 1].episode.length : 0;
        *excess = length - next * (double)step_count;
        if ((double)rows[i].episode.length >= EPISODE_GAP * next)
            return i + 1;
    }
    return 0;
}

int find_slow_steps(const struct comparison *comparison, struct diagnosis *diagnosis, struct error *err)
{
    const struct evidence *evidence = comparison->evidence;
    double excess = 0;
    size_t count = count_outlying_episodes(comparison, &excess);
    if (count == 0 || excess < MIN_LOSS * comparison->duration)
        return 0;
    double max_lead = comparison->candidates[comparison->count / 2].slack - comparison->candidates[0].slack;
    /* A straggler may have a bad step too. */
    if (excess < max_lead / 2 || excess < 0.2 * comparison->mean_waiting)
        return 0;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        const struct episode_row *row = &evidence->episodes.items[i];
        if (get_min_lead(comparison, row->worker, comparison->candidates[comparison->count / 2].slack) <
            0.4 * MIN((double)row->episode.length, excess))
            continue;
        if (row->episode.since <= 0 && has_lost_edge(evidence, row->worker))
            continue;
        if (diagnosis->episode_count == 0) {
            diagnosis->start = MAX(row->episode.since, 0);
            diagnosis->end = MAX(row->episode.end, 0);
        }
        diagnosis->kind = DIAGNOSIS_SLOW_STEP;
        diagnosis->loss = round_duration(excess);
        diagnosis->episodes[diagnosis->episode_count++] = *row;
        rc = add_suspect(diagnosis, row->worker, err);
    }
    return rc;
}
