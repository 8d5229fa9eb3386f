#include "format/ranks.h"

#include <criterion/criterion.h>

static struct ranks ranks;

static void free_ranks(void)
{
    ranks_free(&ranks);
}

#define THREAD(r, t) {.name = ".x", .rank = (r), .thread = (t)}
#define UNKNOWN(text) {.name = (text), .kind = RANK_UNKNOWN}

static void expect_names(const struct rank *added, size_t count, const char *expected)
{
    struct error err;
    for (uint32_t i = 0; i < count; i++) {
        struct rank rank = added[i];
        rank.item = i;
        cr_assert_eq(ranks_add(&ranks, &rank, &err), 0);
    }
    cr_assert_eq(ranks_finish(&ranks, &err), 0);
    struct buffer names = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&names, "%s%s", i > 0 ? " " : "", ranks.all.items[i].name);
    cr_expect_str_eq(buffer_string(&names), expected);
    buffer_free(&names);
}

TestSuite(ranks, .fini = free_ranks);

Test(ranks, ranks_are_padded_and_open_in_any_padding)
{
    expect_names((struct rank[]){THREAD(10, 0), THREAD(7, 0)}, 2, "07.x 10.x");
    cr_expect_eq(ranks_find(&ranks, "7.x"), &ranks.all.items[0]);
    cr_expect_eq(ranks_find(&ranks, "0010.x"), &ranks.all.items[1]);
    cr_expect_null(ranks_find(&ranks, "8.x"));
}

Test(ranks, threads_stand_alone_when_only_they_vary)
{
    expect_names((struct rank[]){THREAD(0, 0), THREAD(0, 500)}, 2, "000.x 500.x");
}

Test(ranks, gpu_lines_follow_their_ranks_threads)
{
    struct rank gpu = {.name = ".x", .rank = 1, .kind = RANK_GPU, .thread = 2, .gpu_stream = 3};
    expect_names((struct rank[]){gpu, THREAD(1, 10), THREAD(0, 0)}, 3, "0.00.x 1.10.x 1.gpu2-3.x");
}

Test(ranks, repeats_are_numbered_in_source_order)
{
    expect_names((struct rank[]){THREAD(1, 0), THREAD(0, 0), THREAD(1, 0)}, 3, "0.x 1.x 1~2.x");
    cr_expect_eq(ranks_find(&ranks, "1~2.x")->item, 2);
}

Test(ranks, an_unranked_file_never_takes_a_ranks_name)
{
    expect_names((struct rank[]){UNKNOWN("1.x"), THREAD(1, 0), UNKNOWN("a07.x")}, 3, "1.x 1~2.x a07.x");
    cr_expect_eq(ranks_find(&ranks, "1.x")->item, 1);
    cr_expect_null(ranks_find(&ranks, "a7.x"));
}
