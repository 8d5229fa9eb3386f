#include "analysis/diagnosis/stragglers.h"

#include <stdlib.h>

/* Workers whose lead is this share of the largest are about equal. */
constexpr double EQUAL_LEAD = 0.65;
constexpr double MIN_LEAD_OVER_SPREAD = 3;
constexpr unsigned PERIOD_COUNT = 4;

/* The first `count` candidates against the rest. Sums are means but for `caused`. */
struct split {
    size_t count;
    double baseline; /* the peers' median slack */
    double lead;     /* of their own time over that */
    double spread;   /* between the peers' quartiles */
    double waiting, peer_waiting, peer_matched_wait, caused;
    /* After locate_lead(): */
    bool is_persistent; /* the peers wait longer in most periods of the run */
    int64_t start, end; /* of nearly all of that; or ABSENT */
};

static struct split split_candidates(const struct comparison *comparison, double baseline)
{
    const struct candidate *all = comparison->candidates;
    struct split split = {};
    while (split.count + 1 < comparison->count &&
           baseline - all[split.count].slack >= EQUAL_LEAD * (baseline - all[0].slack))
        split.count++;
    size_t peer_count = comparison->count - split.count;
    const struct candidate *peers = all + split.count;
    split.lead = split.baseline = (peers[(peer_count - 1) / 2].slack + peers[peer_count / 2].slack) / 2;
    split.spread = peers[peer_count * 3 / 4].slack - peers[peer_count / 4].slack;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct worker_wait_row *row = &comparison->evidence->waits.items[all[i].worker];
        if (i < split.count) {
            split.lead -= all[i].slack / (double)split.count;
            split.waiting += all[i].waiting / (double)split.count;
            split.caused += (double)row->caused;
        } else {
            split.peer_waiting += all[i].waiting / (double)peer_count;
            split.peer_matched_wait += (double)row->wait / (double)peer_count;
        }
    }
    return split;
}

static int64_t get_bin_time(const struct run_span *span, unsigned bin)
{
    return (int64_t)round_duration((double)span->start + (double)time_bins_get_edge(&span->bins, bin));
}

static void find_lead_interval(const struct run_span *span, const double bin_leads[MAX_BINS], double total,
                               struct split *split)
{
    unsigned first = 0, end = span->bins.count;
    for (double sum = 0; first + 1 < end && sum + bin_leads[first] < total / 20; first++)
        sum += bin_leads[first];
    for (double sum = 0; first + 1 < end && sum + bin_leads[end - 1] < total / 20; end--)
        sum += bin_leads[end - 1];
    split->start = total > 0 ? get_bin_time(span, first) : ABSENT;
    split->end = total > 0 ? get_bin_time(span, end) : ABSENT;
}

static int locate_lead(const struct comparison *comparison, struct split *split, struct error *err)
{
    size_t count = split->count;
    const struct evidence *evidence = comparison->evidence;
    bool *is_suspect = calloc(comparison->count, sizeof *is_suspect);
    if (is_suspect == nullptr)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        is_suspect[comparison->candidates[i].worker] = true;
    double bin_leads[MAX_BINS] = {}, leads[PERIOD_COUNT] = {}, total = 0, capped = 0;
    unsigned first_bin = MAX_BINS, end_bin = 0;
    struct table_reader reader = run_table_read(evidence->tables, &WAIT_BIN_TABLE);
    TABLE_EACH(struct wait_bin_row, row, &reader) {
        uint32_t worker = worker_index_get(&evidence->workers.by_label, row->label), bin = row->bin % MAX_BINS;
        bool is_own = worker != ID_MISSING && is_suspect[worker];
        bin_leads[bin] += (double)row->time / (is_own ? -(double)count : (double)(comparison->count - count));
        first_bin = MIN(first_bin, bin);
        end_bin = MAX(end_bin, bin + 1);
    }
    for (unsigned bin = first_bin; bin < end_bin; bin++) {
        leads[(bin - first_bin) * PERIOD_COUNT / (end_bin - first_bin)] += bin_leads[bin];
        total += bin_leads[bin];
    }
    for (unsigned period = 0; period < PERIOD_COUNT; period++)
        capped += MIN(leads[period], total / (PERIOD_COUNT - 1));
    split->is_persistent = total > 0 && capped >= 0.8 * total;
    find_lead_interval(&evidence->tables->analysis->span, bin_leads, total, split);
    free(is_suspect);
    return table_reader_close(&reader, 0, err);
}

static bool is_significant(const struct comparison *comparison, const struct split *split, double min_share)
{
    double sample_count = (double)comparison->sample_count, share = split->lead / comparison->duration;
    /* Sampling alone moves a share by up to 0.5 / sqrt(sample_count). */
    return split->count > 0 && share >= min_share && (sample_count == 0 || share * share * sample_count >= 4) &&
           split->peer_waiting - split->waiting >= split->lead / 2;
}

/* One that nobody waits for has more to do, but holds nobody up. Its waiters may be missing, or may have ended. */
static bool is_waited_for(const struct comparison *comparison, uint32_t index, double lead)
{
    const struct evidence *evidence = comparison->evidence;
    bool ends_last =
        evidence->workers.all.items[index].duration == evidence->duration && comparison->mean_early >= lead / 50;
    return (double)evidence->waits.items[index].caused >= lead / 50 ||
           (evidence->waits.items[index].matched_time > 0 && (ends_last || evidence->is_partial));
}

/* Only the last arrivals are charged, but the fastest worker would wait almost as long for any of a slow majority. */
static bool shares_collectives_with_fastest(const struct comparison *comparison, uint32_t index)
{
    const struct worker_wait_row *rows = comparison->evidence->waits.items;
    return rows[index].operation_count > 0 &&
           rows[index].operation_count == rows[comparison->candidates[comparison->count - 1].worker].operation_count;
}

static int name_stragglers(const struct comparison *comparison, const struct split *split, struct diagnosis *diagnosis,
                           struct error *err)
{
    /* A chain of waits ends at a missing rank, short of its cause. */
    bool is_by_comparison = split->peer_matched_wait < split->peer_waiting / 2 ||
                            (comparison->evidence->matching.absent_peer_count > 0 && split->caused < split->lead / 4);
    if (!is_by_comparison && split->caused < split->lead / 4)
        return 0;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < split->count; i++) {
        uint32_t worker = comparison->candidates[i].worker;
        if (!comparison->is_by_work && get_min_lead(comparison, worker, split->baseline) < split->lead / 2)
            continue;
        /* Its calls may be missing from the trace, which looks like no waiting. */
        if (comparison->evidence->matching.incomplete_group_count > 0 &&
            comparison->evidence->workers.all.items[worker].all_communication == 0)
            continue;
        bool causes_much =
            split->is_persistent && (double)comparison->evidence->waits.items[worker].caused >= split->lead / 2;
        if (!is_by_comparison && !causes_much && has_lost_edge(comparison->evidence, worker))
            continue;
        if (is_by_comparison || is_waited_for(comparison, worker, split->lead) ||
            (split->count > comparison->count / 2 && shares_collectives_with_fastest(comparison, worker)))
            rc = add_suspect(diagnosis, worker, err);
    }
    if (diagnosis->suspects.count > 0) {
        diagnosis->kind = DIAGNOSIS_STRAGGLER;
        diagnosis->is_by_comparison = is_by_comparison;
        diagnosis->loss = round_duration(split->lead);
        diagnosis->start = is_by_comparison || split->is_persistent ? ABSENT : split->start;
        diagnosis->end = diagnosis->start == ABSENT ? ABSENT : split->end;
    }
    return rc;
}

/* Where all ranks are delayed at random, one is always the least lucky. Its lead is then a small part of the waiting.
 */
static bool explains_waiting(const struct comparison *comparison, const struct split *split)
{
    return split->lead >= 0.55 * split->peer_waiting ||
           (split->count == 1 && split->lead >= LARGE_LEAD * comparison->duration &&
            split->caused >= 0.75 * comparison->total_caused);
}

/* They hardly wait; or they wait little, and the peers are alike. */
static bool is_lead_clear(const struct comparison *comparison, const struct split *split)
{
    return split->waiting <= split->peer_waiting / 10 ||
           (split->waiting <= split->peer_waiting / 4 && split->lead >= 1.5 * split->spread &&
            explains_waiting(comparison, split));
}

/* In a noisy run the straggler waits too. Workers that are slow in turn wait for each other. */
static bool stands_out_from_noise(const struct comparison *comparison, const struct split *split)
{
    return split->is_persistent && split->lead >= MIN_LEAD_OVER_SPREAD * split->spread &&
           explains_waiting(comparison, split);
}

/* Most workers may be slow, and then the median is one of them. */
static bool is_slow_majority(const struct comparison *comparison, const struct split *split)
{
    return split->count > comparison->count / 2 && (comparison->count - split->count) * 8 >= comparison->count &&
           is_significant(comparison, split, LARGE_LEAD) && split->peer_matched_wait >= split->peer_waiting / 2 &&
           is_lead_clear(comparison, split);
}

/* Whether a few of the first `count` candidates are clearly slower than the rest of those. */
static bool has_slower_minority(const struct comparison *comparison, size_t count, double min_share)
{
    struct comparison majority = *comparison;
    majority.count = count;
    struct split split = split_candidates(&majority, majority.candidates[count / 2].slack);
    return split.count * 2 <= count && is_significant(&majority, &split, min_share) &&
           split.lead >= MIN_LEAD_OVER_SPREAD * split.spread;
}

int find_stragglers(const struct comparison *comparison, double min_share, struct diagnosis *diagnosis,
                    struct error *err)
{
    const struct candidate *all = comparison->candidates;
    struct split minority = split_candidates(comparison, all[comparison->count / 2].slack),
                 majority = split_candidates(comparison, all[comparison->count - 1].slack);
    bool is_majority_slow = is_slow_majority(comparison, &majority);
    if (is_significant(comparison, &minority, min_share) &&
        (!is_majority_slow || has_slower_minority(comparison, majority.count, min_share))) {
        int rc = locate_lead(comparison, &minority, err);
        if (rc != 0 || is_lead_clear(comparison, &minority) || stands_out_from_noise(comparison, &minority))
            return rc != 0 ? rc : name_stragglers(comparison, &minority, diagnosis, err);
    }
    if (!is_majority_slow)
        return 0;
    int rc = locate_lead(comparison, &majority, err);
    return rc != 0 ? rc : name_stragglers(comparison, &majority, diagnosis, err);
}
