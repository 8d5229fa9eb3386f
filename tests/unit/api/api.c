#include "../support.h"

TestSuite(api, .init = scratch_enter, .fini = scratch_leave);

static bool collect(void *context, const char *name, bool is_folder)
{
    buffer_printf(context, "%s%s ", name, is_folder ? "/" : "");
    return true;
}

Test(api, lists_stats_and_reads)
{
    struct buffer plain = {0}, seen = {0};
    buffer_append_string(&plain, "hello\n");
    struct buffer packed = pack_pieces(&plain, FORM_GZIP, 6, MIB);
    write_file("trace/rank3.txt.gz", packed.data, packed.length);
    struct tracemount *trace = open_trace((struct tracemount_options){0});

    cr_expect_eq(tracemount_list(trace, "", collect, &seen, nullptr), 0);
    cr_expect_eq(tracemount_list(trace, "/ranks/", collect, &seen, nullptr), 0);
    cr_expect_str_eq(buffer_string(&seen), "files/ ranks/ summary/ 3.txt ");
    struct tracemount_stat status;
    cr_expect_eq(tracemount_stat(trace, "files/rank3.txt", &status, nullptr), 0);
    cr_expect(status.size == 6 && !status.damaged && !status.is_folder);
    cr_expect_eq(read_whole(trace, "ranks/003.txt", &seen), 0);
    cr_expect_str_eq(buffer_string(&seen), "hello\n");
    cr_expect_eq(read_whole(trace, "ranks", &seen), EISDIR);
    cr_expect_eq(read_whole(trace, "ranks/4.txt", &seen), ENOENT);

    tracemount_close(trace);
    buffer_free(&plain);
    buffer_free(&packed);
    buffer_free(&seen);
}

Test(api, a_failure_names_the_source)
{
    struct tracemount *trace;
    struct tracemount_error error;
    cr_expect_eq(tracemount_open("absent", nullptr, &trace, &error), ENOENT);
    cr_expect_str_eq(error.text, "absent: No such file or directory");
    cr_expect_null(trace);
}

Test(api, one_of_several_traces_is_opened_by_its_path)
{
    static const char EARLY[] = "0\n*1\n", LATE[] = "5\n*1\n";
    write_file("trace/a.1.events", EARLY, strlen(EARLY));
    write_file("trace/b.1.events", LATE, strlen(LATE));
    struct tracemount_options options = {.no_cache = true};
    struct tracemount *trace;
    struct tracemount_error error;
    struct buffer seen = {0};
    cr_expect_eq(tracemount_open_at("trace", "c.otf", &options, &trace, &error), ENOENT);
    cr_expect_not_null(strstr(error.text, "a.otf, b.otf"), "%s", error.text);
    cr_assert_eq(tracemount_open_at("trace", "b.otf", &options, &trace, &error), 0, "%s", error.text);
    cr_expect_eq(read_whole(trace, "ranks/0.events", &seen), 0);
    cr_expect_str_eq(buffer_string(&seen), LATE);
    tracemount_close(trace);
    buffer_free(&seen);
}
