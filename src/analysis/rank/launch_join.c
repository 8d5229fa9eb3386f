#include "analysis/rank/launch_join.h"

static bool is_launch_of(const void *launch, const void *work)
{
    return launch != nullptr && compare_sort_keys(launch, work, 2) == 0;
}

int launch_join_run(struct launch_join *join, launched_work_visitor *visit, void *context, struct error *err)
{
    uint64_t previous[MAX_ROW_SIZE / sizeof(uint64_t)] = {UINT64_MAX};
    int rc = external_sorter_is_empty(&join->work) ? 0 : external_sorter_finish(&join->launches, err);
    if (rc == 0)
        rc = external_sorter_finish(&join->work, err);
    for (const void *work; rc == 0 && (work = external_sorter_peek(&join->work)) != nullptr;) {
        const void *next = external_sorter_peek(&join->launches);
        if (next != nullptr && compare_sort_keys(next, work, 3) <= 0) {
            memcpy(previous, next, join->launches.row_size);
            rc = external_sorter_pop(&join->launches, err);
            continue;
        }
        const void *launch = is_launch_of(previous, work) ? previous : is_launch_of(next, work) ? next : nullptr;
        if ((rc = visit(context, work, launch, err)) == 0)
            rc = external_sorter_pop(&join->work, err);
    }
    launch_join_free(join);
    return rc;
}

void launch_join_free(struct launch_join *join)
{
    external_sorter_free(&join->launches);
    external_sorter_free(&join->work);
}
