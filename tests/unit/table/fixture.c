#include "fixture.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

struct store_fixture fixture;
static size_t ballast_bytes;

void fixture_setup(void)
{
    struct error err;
    scratch_enter();
    report_init(&fixture.report, nullptr, nullptr);
    budget_init(&fixture.budget, 64 * MIB, nullptr);
    fixture.store.budget = &fixture.budget;
    cr_assert_eq(spill_new("spill", "/nonexistent", &fixture.report, &fixture.store.spill, &err), 0, "%s", err.text);
}

void fixture_teardown(void)
{
    spill_free(fixture.store.spill);
    report_free(&fixture.report);
    scratch_leave();
}

void fixture_exhaust_memory(void)
{
    fixture.budget.pinned = fixture.budget.size;
    for (size_t size = 8 * MIB; size > 0; size /= 2)
        ballast_bytes += budget_try_reserve(&fixture.budget, BUDGET_BLOCKS, size) ? size : 0;
}

/* The spill has no name, so it is found among the process's descriptors. */
struct spill_usage fixture_get_spill_usage(void)
{
    struct spill_usage usage = {};
    glob_t descriptors;
    cr_assert_eq(glob("/proc/self/fd/*", 0, nullptr, &descriptors), 0);
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        char target[PATH_MAX] = "";
        struct stat status;
        if (readlink(descriptors.gl_pathv[i], target, sizeof target - 1) > 0 && strstr(target, ".spill") != nullptr &&
            stat(descriptors.gl_pathv[i], &status) == 0)
            usage = (struct spill_usage){(uint64_t)status.st_size, (uint64_t)status.st_blocks * 512};
    }
    globfree(&descriptors);
    return usage;
}

void fixture_assert_all_released(void)
{
    for (enum budget_class class = 0; class < BUDGET_CLASS_COUNT; class++)
        cr_assert_eq(fixture.budget.reserved_by[class], class == BUDGET_BLOCKS ? ballast_bytes : 0);
    cr_assert_eq(fixture.budget.reserved, 0);
    /* The segment that is being filled stays allocated, for each of the two lifetimes. */
    cr_assert_leq(fixture_get_spill_usage().allocated_bytes, 2 * MIB + 64 * KIB);
}
