#include "../support.h"

#include <stdio.h>

static void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static void make_trace(void)
{
    scratch_enter();
    write_text("trace/t.otf", "1:1\n2:2\n");
    write_text("trace/t.0.def", "DTR3e8\nDP1NM\"Process 0\"\nDP2NM\"Process 1\"\nDFG1NM\"MPI\"\nDF1G1NM\"a\tb\"\n"
                                "DCNT1G0NM\"flops\"P0U\"\"\n");
    write_text("trace/t.1.events", "a\n*1\nE1\nS2L40T5C0\nc\n*1\nL\n");
    write_text("trace/t.2.events", "b\n*2\nCNT1Vff\n");
}

TestSuite(records, .init = make_trace, .fini = scratch_leave);

static int describe(void *context, const struct tracemount_record *record)
{
    buffer_printf(context, "%d %s %" PRId64 " [%s|%s] %" PRId64 " %" PRId64 " %" PRId64 " %g %s\n", record->kind,
                  record->file, record->time / MILLISECOND, record->name, record->category, record->duration,
                  record->peer, record->bytes, record->value, tracemount_record_detail(record));
    return 0;
}

static void expect_records(struct tracemount_options options, const char *file, const char *expected)
{
    struct tracemount *trace = open_trace(options);
    struct tracemount_handlers handlers = {.leave = describe, .send = describe, .counter = describe};
    struct buffer seen = {0};
    cr_expect_eq(tracemount_each_record(trace, file, &handlers, &seen, nullptr), 0);
    cr_expect_str_eq(buffer_string(&seen), expected);
    buffer_free(&seen);
    tracemount_close(trace);
}

#define SEND "3 0.events 0 [|] -1 1 64 0 tag=5 comm=0\n"
#define LEAVE "1 0.events 2 [a\tb|MPI] 2000000 -1 -1 0 \n"
#define COUNTER "6 1.events 1 [flops|] -1 -1 -1 255 value=255\n"

Test(records, a_json_file_gives_all_of_its_rank)
{
    write_text("trace/rank3.a.json", "[{\"ph\":\"X\",\"name\":\"late\",\"cat\":\"c\",\"ts\":3000,\"dur\":1}]");
    write_text("trace/rank3.b.json", "[{\"ph\":\"C\",\"name\":\"early\",\"ts\":1000,\"args\":{\"n\":2.5}}]");
    write_text("trace/settings.json", "{\"n\":1}");
    cr_assert_eq(
        remove("trace/t.otf") | remove("trace/t.0.def") | remove("trace/t.1.events") | remove("trace/t.2.events"), 0);
    struct buffer expected = {0};
    buffer_printf(&expected,
                  "%d 3.json 0 [early|] -1 -1 -1 2.5 value=2.5 series=n\n"
                  "%d 3.json 2 [late|c] 1000 -1 -1 0 \n",
                  TRACEMOUNT_COUNTER, TRACEMOUNT_LEAVE);
    expect_records((struct tracemount_options){0}, nullptr, buffer_string(&expected));
    expect_records((struct tracemount_options){0}, "3~2.json", buffer_string(&expected));
    buffer_free(&expected);
}

Test(records, each_kind_goes_to_its_handler)
{
    expect_records((struct tracemount_options){0}, nullptr, SEND LEAVE COUNTER);
}

Test(records, one_file_keeps_the_runs_time_0)
{
    expect_records((struct tracemount_options){0}, "01.events", COUNTER);
}

Test(records, options_narrow_them)
{
    expect_records((struct tracemount_options){.ranks = "0", .has_from = true, .from = MILLISECOND}, nullptr, LEAVE);
}

static int stop(void *context, const struct tracemount_record *record)
{
    (void)record;
    return ++*(int *)context;
}

Test(records, a_handler_or_damage_ends_them)
{
    write_text("trace/t.2.events", "b\n*2\nCNT1Vf");
    struct tracemount *trace = open_trace((struct tracemount_options){0});
    int calls = 0;
    struct tracemount_handlers handlers = {.enter = stop, .send = stop, .counter = stop};
    cr_expect_eq(tracemount_each_record(trace, nullptr, &handlers, &calls, nullptr), ECANCELED);
    cr_expect_eq(tracemount_each_record(trace, "1.events", &handlers, &calls, nullptr), TRACEMOUNT_DAMAGED);
    cr_expect_eq(calls, 1);
    tracemount_close(trace);
}
