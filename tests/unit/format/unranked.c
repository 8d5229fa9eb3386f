#include "../support.h"

#include <stdio.h>

static bool expect_text(void *trace, const char *name, bool is_folder)
{
    char path[PATH_MAX];
    struct tracemount_stat status;
    snprintf(path, sizeof path, "text/%s", name);
    cr_expect(!is_folder && tracemount_stat(trace, path, &status, nullptr) == 0, "%s", path);
    return true;
}

Test(unranked, each_loose_trace_has_a_text_whatever_its_name, .init = scratch_enter, .fini = scratch_leave)
{
    char longest[PATH_MAX];
    snprintf(longest, sizeof longest, "trace/%0240d.hpctrace", 1);
    const char *paths[] = {"trace/app-000001-000-a8c01a67-100-0.hpctrace", "trace/a.HPCTRACE", "trace/a.hpctrace",
                           "trace/.hpctrace", longest};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        write_file(paths[i], "", 0);
    struct tracemount *trace = open_trace((struct tracemount_options){0});
    cr_expect_eq(tracemount_list(trace, "text", expect_text, trace, nullptr), 0);
    expect_text(trace, "a~2.tsv", false);
    tracemount_close(trace);
}
