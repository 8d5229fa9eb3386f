#include "event/duration_check.h"

#include <stdlib.h>

/* Every reader of the rank holds them all. */
constexpr size_t MAX_CUTS = 1 << 14;

/* Kernels of one stream do overlap on new GPUs, but only the next few, and by microseconds. */
constexpr uint32_t MIN_COVERED_KERNELS = 3;
constexpr uint64_t MIN_IMPOSSIBLE_OVERLAP = MILLISECOND;

static int64_t get_distance(int64_t start, int64_t end)
{
    return (int64_t)MIN((uint64_t)end - (uint64_t)start, (uint64_t)ENDLESS - 1);
}

static bool add_cut(struct duration_check *check, uint64_t row_index, int64_t start, int64_t end)
{
    struct duration_cut *cut = array_push(&check->cuts);
    if (cut != nullptr)
        *cut = (struct duration_cut){row_index, start, get_distance(start, end)};
    return cut != nullptr;
}

/* nullptr when out of memory. */
static struct open_kernel *find_open_kernel(struct duration_check *check, uint32_t track)
{
    uint32_t index = id_map_get(&check->kernel_indexes, track);
    if (index != ID_MISSING)
        return &check->kernels.items[index];
    struct open_kernel *kernel = array_push(&check->kernels);
    return kernel != nullptr && id_map_put(&check->kernel_indexes, track, (uint32_t)check->kernels.count - 1) ? kernel
                                                                                                              : nullptr;
}

static bool add_kernel(struct duration_check *check, const struct event_row *row, uint64_t row_index, int64_t end)
{
    struct open_kernel *open = find_open_kernel(check, row->track);
    if (open == nullptr)
        return false;
    /* An open kernel's end counts only once it can no longer be cut. */
    if (open->is_set)
        check->end_time = MAX(check->end_time, MIN(end, open->end));
    if (open->is_set && end <= open->end) {
        /* The kernels of one graph launch may run side by side. */
        if (row->first == open->correlation || row->time == open->start)
            return true;
        if (open->covered_count++ == 0)
            open->first_covered_start = row->time;
        if (open->covered_count < MIN_COVERED_KERNELS || check->cuts.count >= MAX_CUTS ||
            (uint64_t)open->end - (uint64_t)open->first_covered_start < MIN_IMPOSSIBLE_OVERLAP)
            return true;
        if (!add_cut(check, open->row_index, open->start, open->first_covered_start))
            return false;
    }
    *open = (struct open_kernel){row_index, row->time, end, row->first, .is_set = true};
    return true;
}

static bool add_suspect(struct duration_check *check, const struct event_row *row, uint64_t row_index)
{
    struct duration_cut *suspect = array_push(&check->suspects);
    if (suspect != nullptr)
        *suspect = (struct duration_cut){row_index, row->time, row->duration};
    return suspect != nullptr;
}

bool duration_check_add_long_or_device_row(struct duration_check *check, const struct event_row *row,
                                           uint64_t row_index)
{
    int64_t end;
    if (row->duration > MAX_PLAUSIBLE_DURATION && row->kind != ROW_PAIRED_SLICE && check->suspects.count < MAX_CUTS)
        return add_suspect(check, row, row_index);
    if (row->duration > MAX_PLAUSIBLE_DURATION || ckd_add(&end, row->time, row->duration)) {
        duration_check_extend(check, row->time, row->duration);
        return true;
    }
    return add_kernel(check, row, row_index, end);
}

static int compare_cuts(const void *first, const void *second)
{
    return compare_unsigned(((const struct duration_cut *)first)->row_index,
                            ((const struct duration_cut *)second)->row_index);
}

bool duration_check_finish(struct duration_check *check)
{
    ARRAY_EACH(kernel, &check->kernels)
        check->end_time = MAX(check->end_time, kernel->end);
    bool has_other_events = check->end_time != INT64_MIN;
    ARRAY_EACH(suspect, &check->suspects)
        check->end_time = MAX(check->end_time, suspect->start);
    int64_t capture_end = check->end_time;
    ARRAY_EACH(suspect, &check->suspects) {
        if (!has_other_events || suspect->duration - get_distance(suspect->start, capture_end) < MAX_PLAUSIBLE_DURATION)
            duration_check_extend(check, suspect->start, suspect->duration);
        else if (!add_cut(check, suspect->row_index, suspect->start, capture_end))
            return false;
    }
    if (check->cuts.count > 1)
        qsort(check->cuts.items, check->cuts.count, sizeof *check->cuts.items, compare_cuts);
    return true;
}

void duration_check_free(struct duration_check *check)
{
    free(check->cuts.items);
    free(check->suspects.items);
    free(check->kernels.items);
    id_map_free(&check->kernel_indexes);
}

void apply_duration_cut(const uint8_t *cuts, size_t cut_count, uint64_t row_index, struct event_row *row)
{
    uint64_t slice_index = row_index - (row->kind == ROW_MATCHING ? 1 : row->kind == ROW_COLLECTIVE ? 2 : 0);
    for (size_t low = 0, high = cut_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct duration_cut cut;
        memcpy(&cut, cuts + middle * sizeof cut, sizeof cut);
        if (cut.row_index == slice_index)
            row->duration = cut.duration;
        if (cut.row_index < slice_index)
            low = middle + 1;
        else
            high = middle;
    }
}
