#include "../support.h"
#include "format/trace.h"

#include <sys/stat.h>

struct seen {
    struct stamp whole, first_rank;
    bool touched_second_rank;
};

static void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static struct seen look(struct tracemount_options options)
{
    struct error err;
    struct trace *trace;
    struct seen seen;
    struct source_identity identity;
    options.no_cache = true;
    cr_assert_eq(trace_open("trace", &options, &(struct trace_purpose){0}, &trace, &err), 0);
    cr_assert_eq(trace_find_ranks(trace, &err), 0);
    const struct rank *ranks = trace->ranks.all.items;
    cr_assert_eq(trace_rank_stamp(trace, &ranks[0], &seen.first_rank, &err), 0);
    seen.touched_second_rank =
        source_file_identity_at_hand(catalog_entry(&trace->catalog, ranks[1].entry)->file, &identity);
    cr_assert_eq(trace_stamp(trace, &seen.whole, &err), 0);
    cr_assert(trace_stop(trace));
    trace_free(trace);
    return seen;
}

static struct seen look_plainly(void)
{
    return look((struct tracemount_options){0});
}

static void write_two_ranks(void)
{
    write_text("trace/run.otf", "1:1\n2:2\n");
    write_text("trace/run.0.def", "DTR1\n");
    write_text("trace/run.1.events", "1\n*1\n");
    write_text("trace/run.2.events", "10\n*2\n");
    write_text("trace/README", "no part of the trace\n");
}

TestSuite(stamps, .init = scratch_enter, .fini = scratch_leave);

Test(stamps, a_rank_depends_on_its_own_file_and_the_definitions_alone)
{
    write_two_ranks();
    struct seen first = look_plainly();
    cr_expect_not(first.touched_second_rank);
    cr_expect_eq(first.first_rank.size, 5);
    cr_expect_eq(first.whole.size, 8 + 5 + 5 + 6);
    write_text("trace/run.2.events", "200\n*2\n");
    struct seen second = look_plainly();
    cr_expect_eq(second.first_rank.hash, first.first_rank.hash);
    cr_expect_neq(second.whole.hash, first.whole.hash);
    write_text("trace/run.0.def", "DTR10\n");
    struct seen third = look_plainly();
    cr_expect_neq(third.first_rank.hash, second.first_rank.hash);
    write_text("trace/run.1.events", "20\n*1\n");
    cr_expect_neq(look_plainly().first_rank.hash, third.first_rank.hash);
}

Test(stamps, ranks_in_one_file_share_its_size)
{
    write_text("trace/run.otf", "1:1,2\n");
    write_text("trace/run.1.events", "1\n*1\n2\n*2\n");
    cr_expect_eq(look_plainly().first_rank.size, 5);
}

Test(stamps, only_options_that_have_an_effect_count)
{
    write_two_ranks();
    struct seen plain = look_plainly(), salvaged = look((struct tracemount_options){.salvage = true});
    cr_expect_neq(salvaged.whole.hash, plain.whole.hash);
    cr_expect_neq(salvaged.first_rank.hash, plain.first_rank.hash);
    cr_expect_eq(look((struct tracemount_options){.rank_pattern = "([0-9]+)"}).whole.hash, plain.whole.hash);
}

Test(stamps, files_in_subfolders_and_their_pattern_count)
{
    cr_assert_eq(mkdir("trace/node", 0700), 0);
    write_text("trace/node/rank0.log", "a\n");
    write_text("trace/node/rank1.log", "b\n");
    uint64_t before = look_plainly().whole.hash;
    cr_expect_neq(look((struct tracemount_options){.rank_pattern = "([0-9]+)"}).whole.hash, before);
    write_text("trace/node/rank1.log", "longer\n");
    cr_expect_neq(look_plainly().whole.hash, before);
}
