/* Each allocation fails in turn while a small trace is opened, read with all of its views, and closed. */
#include "../support.h"
#include "allocator.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_FILES = 64,
    LONGEST_FILE = 2 << 20,
    DEFAULT_ROUNDS = 100
};

struct file {
    char path[128];
    struct buffer bytes;
};

static struct file files[MOST_FILES];
static size_t file_count;
static uint8_t room[LONGEST_FILE];
static struct tracemount_error error;

struct listing {
    struct tracemount *trace;
    const char *folder;
};

static bool remember_file(void *context, const char *name, bool is_folder)
{
    const struct listing *listing = context;
    if (is_folder)
        return tracemount_list(listing->trace, name, remember_file, &(struct listing){listing->trace, name}, nullptr) ==
               0;
    cr_assert_lt(file_count, MOST_FILES);
    struct file *file = &files[file_count++];
    snprintf(file->path, sizeof file->path, "%s/%s", listing->folder, name);
    cr_assert_eq(read_whole(listing->trace, file->path, &file->bytes), 0, "%s", file->path);
    return true;
}

/* Gives the code of the read. Whatever bytes it gives must be right. */
static int read_rest(struct tracemount *trace, const struct file *file, size_t offset, long number)
{
    size_t got, left = file->bytes.length - offset;
    int rc = tracemount_read(trace, file->path, offset, room, sizeof room, &got, &error);
    if (got > left || (rc == 0 && got < left) || memcmp(room, file->bytes.data + offset, got) != 0)
        cr_assert_fail("allocation %ld: wrong bytes in %s", number, file->path);
    return rc;
}

/* The end comes first, so that saved checkpoints are used. */
static int read_checked(struct tracemount *trace, const struct file *file, long number)
{
    int rc = read_rest(trace, file, file->bytes.length / 8 * 7, number);
    return rc != 0 ? rc : read_rest(trace, file, 0, number);
}

static void require_passing(int rc, long number)
{
    if (rc != 0 && rc != ENOMEM && rc != EAGAIN)
        cr_assert_fail("allocation %ld: code %d: %s", number, rc, error.text);
}

static void remove_index(void)
{
    glob_t found;
    if (glob("cache/*", 0, nullptr, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
}

/* Only one allocation fails, so whatever fails must succeed when it is tried again. Gives the count of allocations. */
static long use_trace(long number)
{
    const struct tracemount_options options = {.threads = 1, .cache_dir = "cache"};
    struct tracemount *trace;
    allocator_fail_at(number);
    int rc = tracemount_open("trace", &options, &trace, &error);
    require_passing(rc, number);
    for (size_t i = 0; rc == 0 && i < file_count; i++) {
        int first = read_checked(trace, &files[i], number);
        require_passing(first, number);
        if (first != 0 && read_checked(trace, &files[i], number) != 0)
            cr_assert_fail("allocation %ld: %s fails again: %s", number, files[i].path, error.text);
    }
    tracemount_close(trace);
    return allocator_stop_failing();
}

/* A seeded sample of the allocations, or all if there are no more than TRACEMOUNT_FAILED_ALLOCATIONS. */
static void fail_allocations(bool with_index)
{
    const char *wanted = getenv("TRACEMOUNT_FAILED_ALLOCATIONS");
    long rounds = wanted != nullptr ? strtol(wanted, nullptr, 10) : DEFAULT_ROUNDS;
    uint64_t seed = 1;
    if (!with_index)
        remove_index();
    long count = use_trace(LONG_MAX), step = MAX(1, howmany(count, MAX(rounds, 1)));
    cr_assert_gt(count, 20);
    for (long first = 1; first <= count; first += step) {
        if (!with_index)
            remove_index();
        long number = first + (long)random_below(&seed, (uint64_t)step);
        use_trace(number);
        /* Nothing wrong may have been saved. */
        struct tracemount *trace = open_trace((struct tracemount_options){.threads = 1});
        for (size_t i = 0; i < file_count; i++)
            if (read_checked(trace, &files[i], number) != 0)
                cr_assert_fail("allocation %ld: %s fails after reopening: %s", number, files[i].path, error.text);
        tracemount_close(trace);
    }
}

static bool is_archive;

static void check_trace(void)
{
    if (!allocator_can_fail())
        cr_skip_test("allocations cannot be made to fail in this build");
    struct tracemount *trace = open_trace((struct tracemount_options){0});
    cr_assert_eq(tracemount_list(trace, "", remember_file, &(struct listing){trace, ""}, nullptr), 0);
    tracemount_close(trace);
    cr_assert_geq(file_count, 3);
    /* libarchive ends the program when it is out of memory, and with an index it is not used. */
    if (!is_archive)
        fail_allocations(false);
    fail_allocations(true);
    cr_expect_not(allocator_finds_leaks());
}

static void check_trace_from(const char *commands)
{
    char line[PATH_MAX + 256];
    snprintf(line, sizeof line, "PATH='%s':$PATH && cd trace && %s", TEST_TOOLS, commands);
    cr_assert_eq(system(line), 0, "%s", line);
    check_trace();
}

static void check_archive_from(const char *commands)
{
    char line[256];
    snprintf(line, sizeof line, "mkotf run 2 1 && %s && rm -r ../trace && mv ../packed.* ../trace", commands);
    is_archive = true;
    check_trace_from(line);
}

TestSuite(failed_allocations, .init = scratch_enter, .fini = scratch_leave);

Test(failed_allocations, otf)
{
    check_trace_from("mkotf run 3 1 1 2");
}

Test(failed_allocations, megatrace)
{
    check_trace_from("mkmtdb . 2 1 5 && gzip experiment.mt");
}

Test(failed_allocations, loose_hpctraces)
{
    check_trace_from("mkmtdb . 2 1 5 && hpcsplit experiment.mt . && rm experiment.mt");
}

Test(failed_allocations, trace_db)
{
    check_trace_from("mktracedb . 2 1 5");
}

Test(failed_allocations, merged_clog2)
{
    check_trace_from("mkclog2 run.clog2 2 2 1 1024");
}

Test(failed_allocations, clog2_of_each_process)
{
    check_trace_from("for rank in 0 1; do mkclog2 clog2_Ab3dEf_taskID=00000$rank 2 2 1 1024 $rank; done");
}

Test(failed_allocations, kineto)
{
    check_trace_from("mkkineto --layers 1 --slow 1 . 2 2");
}

Test(failed_allocations, dftracer)
{
    check_trace_from("mkdftracer . 2 1");
}

Test(failed_allocations, otf2)
{
    check_trace_from("mkotf2 . 2 2");
}

Test(failed_allocations, compressed_tar)
{
    check_archive_from("ln -s run.otf link && tar -czf ../packed.tgz .");
}

Test(failed_allocations, zip)
{
    check_archive_from("zip -q ../packed.zip *");
}

Test(failed_allocations, checkpoints)
{
    check_trace_from("mkdata text 1 1400000 | gzip -1 >states.gz && mkdata text 2 700000 | mkz otf 10240 1 >markers.z");
}

Test(failed_allocations, stored_ranks_in_each_codec)
{
    for (int form = 0; form < FORM_COUNT; form++) {
        if (form_suffix(form) == nullptr)
            continue;
        struct buffer plain = {0};
        buffer_printf(&plain, "{\"distributedInfo\": {\"rank\": %d}, \"traceEvents\": []}\n", 10 + form);
        struct buffer packed = pack_pieces(&plain, form, 1, 40);
        char path[32];
        snprintf(path, sizeof path, "trace/%d.json.%s", form, form_suffix(form));
        write_file(path, packed.data, packed.length);
        buffer_free(&packed);
        buffer_free(&plain);
    }
    check_trace();
}
