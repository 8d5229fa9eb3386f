#include "analysis/diagnosis/comparison.h"

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    return first->slack != second->slack ? (first->slack < second->slack ? -1 : 1)
                                         : compare_unsigned(first->worker, second->worker);
}

static struct candidate measure_slack(const struct evidence *evidence, uint32_t index)
{
    const struct worker *worker = &evidence->workers.all.items[index];
    const struct worker_wait_row *row = &evidence->waits.items[index];
    double communication = (double)worker->communication;
    double unmatched =
        communication * MAX(1 - (double)row->matched_time / MAX((double)worker->all_communication, 1.0), 0.0);
    double waiting = (double)row->wait + unmatched;
    /* Captures differ in length, but a process that ends early waits for the job's end. */
    if ((worker->is_queued || !worker->has_init || !worker->has_finalize) &&
        worker->duration >= evidence->duration / 2) {
        double scale = (double)evidence->duration / MAX((double)worker->duration, 1.0);
        return (struct candidate){communication * scale, waiting * scale, 0, index};
    }
    double early = (double)(evidence->duration - worker->duration);
    return (struct candidate){communication + early, waiting + early, early, index};
}

double get_min_lead(const struct comparison *comparison, uint32_t index, double baseline)
{
    const struct worker *worker = &comparison->evidence->workers.all.items[index];
    double slack = measure_slack(comparison->evidence, index).slack;
    return baseline - (worker->is_queued ? slack
                                         : MAX(slack, (double)worker->communication + comparison->duration -
                                                          (double)worker->duration));
}

void rank_by_slack(struct comparison *comparison)
{
    const struct evidence *evidence = comparison->evidence;
    for (uint32_t index = 0; index < comparison->count; index++) {
        const struct worker *worker = &evidence->workers.all.items[index];
        comparison->candidates[index] = measure_slack(evidence, index);
        comparison->mean_waiting += comparison->candidates[index].waiting / (double)comparison->count;
        comparison->mean_early += comparison->candidates[index].early / (double)comparison->count;
        comparison->mean_communication += (double)worker->all_communication / (double)comparison->count;
        comparison->total_caused += (double)evidence->waits.items[index].caused;
        comparison->sample_count = MAX(comparison->sample_count, worker->sample_count);
    }
    array_sort_items(comparison->candidates, comparison->count, sizeof(struct candidate), compare_candidates);
}

bool rank_by_work(struct comparison *comparison)
{
    bool are_all_numbered = true;
    double max_work = 0;
    comparison->is_by_work = true;
    for (uint32_t index = 0; index < comparison->count; index++) {
        const struct worker *worker = &comparison->evidence->workers.all.items[index];
        double work = (double)worker->compute + (worker->has_device ? 0 : (double)worker->io);
        /* Captures differ in length. */
        work *= worker->is_queued ? comparison->duration / MAX((double)worker->duration, comparison->duration / 2) : 1;
        comparison->candidates[index] = (struct candidate){-work, -work, 0, index};
        max_work = MAX(max_work, work);
        are_all_numbered &= worker->rank != ABSENT;
    }
    for (size_t i = 0; i < comparison->count; i++)
        comparison->candidates[i].waiting = comparison->candidates[i].slack += max_work;
    array_sort_items(comparison->candidates, comparison->count, sizeof(struct candidate), compare_candidates);
    double median_work = max_work - comparison->candidates[comparison->count / 2].slack;
    return are_all_numbered || (comparison->count > 2 && median_work >= max_work / 10);
}

bool has_lost_edge(const struct evidence *evidence, uint32_t index)
{
    const struct worker *worker = &evidence->workers.all.items[index];
    return evidence->workers.has_lifecycles && !(worker->has_init && worker->has_finalize);
}

int add_suspect(struct diagnosis *diagnosis, uint32_t worker, struct error *err)
{
    ARRAY_EACH(suspect, &diagnosis->suspects)
        if (diagnosis->episode_count > 0 && *suspect == worker)
            return 0;
    if (array_push(&diagnosis->suspects) == nullptr)
        return error_no_memory(err);
    diagnosis->suspects.items[diagnosis->suspects.count - 1] = worker;
    return 0;
}
