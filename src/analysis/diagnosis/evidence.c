#include "analysis/diagnosis/evidence.h"

#include <stdlib.h>

void append_rank_range(struct buffer *list, uint64_t first, uint64_t last)
{
    buffer_printf(list, "%s%" PRIu64, list->length > 0 ? "," : "", first);
    if (last > first)
        buffer_printf(list, "-%" PRIu64, last);
}

static int compare_episodes(const void *a, const void *b)
{
    const struct episode_row *first = a, *second = b;
    int order = compare_unsigned(second->episode.length, first->episode.length);
    order = order != 0 ? order : compare_unsigned(first->worker, second->worker);
    return order != 0 ? order : compare_unsigned((uint64_t)first->episode.end, (uint64_t)second->episode.end);
}

static int load_waits(struct evidence *evidence, struct error *err)
{
    size_t count = evidence->workers.all.count;
    evidence->waits.items = calloc(count + 1, sizeof *evidence->waits.items);
    evidence->clock_offsets = calloc(count + 1, sizeof *evidence->clock_offsets);
    if (evidence->waits.items == nullptr || evidence->clock_offsets == nullptr)
        return error_no_memory(err);
    evidence->waits.count = evidence->waits.capacity = count;
    struct table_reader reader = run_table_read(evidence->tables, &WORKER_WAIT_TABLE);
    /* Zeros are not stored, so that the pages for workers that never communicate do not become resident. */
    const struct worker_wait_row *wait_row;
    for (size_t index = 0; index < count && (wait_row = table_read(&reader)) != nullptr; index++)
        if (memcmp(wait_row, &(struct worker_wait_row){.label = wait_row->label}, sizeof *wait_row) != 0)
            evidence->waits.items[index] = *wait_row;
    int rc = table_reader_close(&reader, 0, err);
    if (rc != 0)
        return rc;
    reader = run_table_read(evidence->tables, &CLOCK_TABLE);
    const struct clock_row *clock_row;
    for (size_t index = 0; index < count && (clock_row = table_read(&reader)) != nullptr; index++)
        evidence->clock_offsets[index] = clock_row->offset;
    if ((rc = table_reader_close(&reader, 0, err)) != 0)
        return rc;
    reader = run_table_read(evidence->tables, &EPISODE_TABLE);
    if ((rc = table_load_rows(&reader, &evidence->episodes, err)) != 0)
        return rc;
    array_sort(&evidence->episodes, compare_episodes);
    reader = run_table_read(evidence->tables, &MATCHING_TABLE);
    TABLE_EACH(struct matching_row, row, &reader)
        evidence->matching = *row;
    return table_reader_close(&reader, 0, err);
}

static int count_steps(struct evidence *evidence, struct error *err)
{
    struct table_reader reader = run_table_read(evidence->tables, &STEP_TABLE);
    uint64_t count = 0;
    TABLE_EACH(struct step_row, step, &reader) {
        count = step->number != ABSENT ? count + 1 : 0;
        evidence->step_count = MAX(evidence->step_count, count);
    }
    return table_reader_close(&reader, 0, err);
}

static int find_missing_ranks(struct evidence *evidence, struct error *err)
{
    const struct trace_filter *filter = evidence->tables->analysis->filter;
    ARRAY(uint64_t) ranks = {};
    bool are_all_numbered = true;
    evidence->world_size = MAX(evidence->matching.max_group_size, evidence->workers.world_size);
    ARRAY_EACH(worker, &evidence->workers.all) {
        are_all_numbered &= worker->rank != ABSENT;
        if (worker->rank == ABSENT)
            continue;
        if (array_push(&ranks) == nullptr) {
            free(ranks.items);
            return error_no_memory(err);
        }
        ranks.items[ranks.count - 1] = (uint64_t)worker->rank;
    }
    ARRAY_EACH(rank, &filter->trace->ranks.all)
        if (rank_is_numbered(rank))
            evidence->world_size = MAX(evidence->world_size, (uint64_t)rank->rank + 1);
    array_sort_unique(&ranks);
    for (size_t i = 0; are_all_numbered && ranks.count > 0 && i <= ranks.count; i++) {
        uint64_t first = i > 0 ? ranks.items[i - 1] + 1 : 0,
                 end = i < ranks.count ? ranks.items[i] : evidence->world_size;
        if (end > first) {
            append_rank_range(&evidence->missing_ranks, first, end - 1);
            evidence->missing_count += end - first;
        }
    }
    if (!are_all_numbered && evidence->world_size > evidence->workers.all.count)
        evidence->missing_count = evidence->world_size - evidence->workers.all.count;
    evidence->is_partial =
        evidence->missing_count > 0 || evidence->matching.absent_peer_count > 0 ||
        (filter->trace->options.ranks != nullptr && trace_filter_count_files(filter) < filter->trace->ranks.all.count);
    free(ranks.items);
    return 0;
}

int evidence_load(struct evidence *evidence, struct error *err)
{
    evidence->workers.analysis = evidence->tables->analysis;
    int rc = workers_list_load(&evidence->workers, err);
    if (rc != 0 || (rc = load_waits(evidence, err)) != 0 || (rc = count_steps(evidence, err)) != 0)
        return rc;
    ARRAY_EACH(worker, &evidence->workers.all) {
        /* A collective's records need not lie within a call. */
        uint64_t wait = MIN(evidence->waits.items[worker - evidence->workers.all.items].wait, worker->duration);
        if (!worker->is_queued && wait > worker->communication) {
            worker->communication = worker->all_communication = wait;
            worker->compute = MIN(worker->compute, worker->duration - wait);
        }
        evidence->duration = MAX(evidence->duration, worker->duration);
    }
    evidence->is_damaged = evidence->tables->analysis->span.damaged_file_count > 0;
    return find_missing_ranks(evidence, err);
}

void evidence_free(struct evidence *evidence)
{
    workers_list_free(&evidence->workers);
    free(evidence->waits.items);
    free(evidence->clock_offsets);
    free(evidence->episodes.items);
    buffer_free(&evidence->missing_ranks);
}
