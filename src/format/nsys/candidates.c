#include "format/nsys/candidates.h"

#include "base/text.h"
#include "table/external_sorter.h"

constexpr size_t HOST_KEY_INDEX = 2;
constexpr size_t IDENTITY_KEY_COUNT = 5;
constexpr size_t SORT_KEY_COUNT = 8;

static void get_sort_keys(const struct candidate *candidate, uint64_t keys[SORT_KEY_COUNT])
{
    const struct nsys_process *process = candidate->part.process;
    const struct nsys_session *session = candidate_get_session(candidate);
    uint64_t entry = candidate->part.file->listed->entry;
    keys[0] = (uint64_t)(candidate->rank + 1);
    keys[1] = !candidate_has_events(candidate);
    keys[HOST_KEY_INDEX] = session->host;
    keys[3] = process != nullptr ? process->device : UINT64_MAX;
    keys[4] = process != nullptr ? process->id : entry;
    keys[5] = sort_key_from_signed(session->start_time);
    keys[6] = (candidate->part.file->survey.status != 0) * 2U + !nsys_is_report_name(candidate->entry->name);
    keys[7] = entry;
}

static int compare_first_keys(const struct candidate *first, const struct candidate *second, size_t key_count)
{
    uint64_t first_keys[SORT_KEY_COUNT], second_keys[SORT_KEY_COUNT];
    get_sort_keys(first, first_keys);
    get_sort_keys(second, second_keys);
    return compare_sort_keys(first_keys, second_keys, key_count);
}

static int compare_candidates(const void *first, const void *second)
{
    int order = compare_first_keys(first, second, HOST_KEY_INDEX);
    if (order == 0)
        order = text_compare_natural(candidate_get_session(first)->host_name, candidate_get_session(second)->host_name);
    return order != 0 ? order : compare_first_keys(first, second, SORT_KEY_COUNT);
}

bool candidates_are_one_process(const struct candidate *first, const struct candidate *second)
{
    return compare_first_keys(first, second, IDENTITY_KEY_COUNT) == 0;
}

void candidates_sort(struct candidates *candidates)
{
    array_sort(&candidates->all, compare_candidates);
}

const struct candidate *candidates_find_conflict(const struct candidates *candidates, bool directories_differ)
{
    for (size_t index = 1; index < candidates->all.count; index++) {
        const struct candidate *candidate = &candidates->all.items[index], *previous = candidate - 1;
        if (candidate->rank != ABSENT && candidate->rank == previous->rank && candidate_has_events(candidate) &&
            !candidates_are_one_process(previous, candidate) &&
            (!directories_differ || candidate->entry->parent != previous->entry->parent))
            return candidate;
    }
    return nullptr;
}

static void remove_copies(struct candidates *candidates)
{
    auto all = &candidates->all;
    size_t kept_count = 0;
    ARRAY_EACH(candidate, all)
        if (kept_count == 0 || compare_first_keys(&all->items[kept_count - 1], candidate, IDENTITY_KEY_COUNT + 1) != 0)
            all->items[kept_count++] = *candidate;
    all->count = kept_count;
}

/* Gives one time span to all files of a process. Ranks that do not conflict are one job, whatever their clocks say. */
static void merge_spans(struct candidates *candidates)
{
    bool has_conflict = candidates_find_conflict(candidates, false) != nullptr;
    struct candidate *items = candidates->all.items;
    for (size_t first = 0, next = 0; first < candidates->all.count; first = next) {
        int64_t start = INT64_MAX, end = INT64_MIN;
        for (; next < candidates->all.count && ((!has_conflict && items[first].rank != ABSENT) ||
                                                candidates_are_one_process(&items[first], &items[next]));
             next++) {
            start = candidate_has_events(&items[next]) ? MIN(start, items[next].start) : start;
            end = candidate_has_events(&items[next]) ? MAX(end, items[next].end) : end;
        }
        for (size_t index = first; index < next; index++) {
            items[index].start = start;
            items[index].end = end;
        }
    }
}

static int compare_starts(const void *first, const void *second)
{
    int order = compare_unsigned(sort_key_from_signed(((const struct candidate *)first)->start),
                                 sort_key_from_signed(((const struct candidate *)second)->start));
    return order != 0 ? order : compare_candidates(first, second);
}

/* A run is a chain of processes that overlap in time. Gives the number of the one to keep. */
static uint32_t number_runs(struct candidates *candidates)
{
    uint32_t run = 0, best_run = 0;
    size_t size = 0, best_size = 0;
    int64_t end = INT64_MIN;
    array_sort(&candidates->all, compare_starts);
    ARRAY_EACH(candidate, &candidates->all) {
        if (!candidate_has_events(candidate))
            continue;
        if (candidate->start > end) {
            run++;
            size = 0;
        }
        end = MAX(end, candidate->end);
        candidate->run = run;
        size += candidate->part.scope != SCOPE_HELPERS;
        if (size >= best_size) {
            best_size = size;
            best_run = run;
        }
    }
    return best_run;
}

void candidates_keep_one_run(struct candidates *candidates)
{
    candidates_sort(candidates);
    remove_copies(candidates);
    merge_spans(candidates);
    uint32_t run = number_runs(candidates);
    const char *kept_path = nullptr, *excluded_path = nullptr;
    size_t kept_count = 0;
    ARRAY_EACH(candidate, &candidates->all) {
        if (candidate_has_events(candidate))
            *(candidate->run == run ? &kept_path : &excluded_path) = candidate->entry->path;
        if (candidate->run == run || !candidate_has_events(candidate))
            candidates->all.items[kept_count++] = *candidate;
    }
    candidates->all.count = kept_count;
    candidates_sort(candidates);
    if (excluded_path != nullptr)
        report_caveat(&candidates->trace->report, TOPIC_EXCLUDED_FILE,
                      "the source holds several runs; the views show the run of %s, and leave out others such as %s; "
                      "--trace can choose a file or a directory",
                      kept_path, excluded_path);
}
