#include "../support.h"
#include "source/posix_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    FILES = 40,
    LIMIT = 30
};

static struct arena arena;
static struct handles handles;
static struct posix_root root = {.arena = &arena, .handles = &handles};
static struct source_file *sources[FILES];
static char names[FILES][16];

static void make_sources(void)
{
    scratch_enter();
    handles_init(&handles, open(".", O_PATH | O_CLOEXEC), LIMIT);
    for (int i = 0; i < FILES; i++) {
        snprintf(names[i], sizeof names[i], "%d", i);
        write_file(names[i], &i, sizeof i);
        sources[i] = posix_file_new(&root, names[i]);
    }
}

static void free_sources(void)
{
    handles_free(&handles);
    arena_free(&arena);
    scratch_leave();
}

static int read_number(int file, int *number)
{
    struct error err;
    return blob_read_exactly(source_file_blob(sources[file]), names[file], 0, number, sizeof *number, &err);
}

static bool is_open(int file)
{
    struct stat wanted, status;
    cr_assert_eq(stat(names[file], &wanted), 0);
    for (int fd = 0; fd < 4 * FILES; fd++)
        if (fstat(fd, &status) == 0 && status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino)
            return true;
    return false;
}

TestSuite(handles, .init = make_sources, .fini = free_sources);

Test(handles, a_cycle_over_more_files_than_descriptors_mostly_hits)
{
    int hits = 0, number;
    for (int turn = 0; turn < 10 * FILES; turn++) {
        hits += is_open(turn % FILES);
        cr_assert_eq(read_number(turn % FILES, &number), 0);
        cr_assert_eq(number, turn % FILES);
    }
    cr_expect_eq(handles.peak, LIMIT);
    cr_expect_gt(hits, 5 * FILES);
}

Test(handles, a_file_replaced_while_closed_fails)
{
    int number;
    for (int file = 0; file < FILES; file++)
        cr_assert_eq(read_number(file, &number), 0);
    int closed = 0;
    while (is_open(closed))
        closed++;
    cr_assert_eq(rename(names[closed + 1], names[closed]), 0);
    cr_expect_eq(read_number(closed, &number), EIO);
}

static const char *path_at(void *context, size_t position)
{
    (void)context;
    return position < FILES ? names[position] : nullptr;
}

/* As one mount would: pins the first two files afresh, and saves the index. Gives how many it opened. */
static unsigned pin_two_files(void)
{
    struct error err;
    struct source_identity identity;
    struct index_writer *writer;
    struct index_options options = {.directory = "cache", .trace = "/trace", .size_limit = MIB, .path_at = path_at};
    struct index *index;
    cr_assert_eq(index_open(&options, &index, &err), 0);
    root.results = result_cache_new(&(struct result_cache_options){.index = index});
    handles_free(&handles);
    handles_init(&handles, open(".", O_PATH | O_CLOEXEC), LIMIT);
    for (int file = 0; file < 2; file++)
        cr_assert_eq(source_file_identify(posix_file_new(&root, names[file]), &identity, &err), 0);
    cr_assert_eq(index_writer_new(index, &writer, &err), 0);
    cr_assert_eq(index_writer_commit(writer, &err), 0);
    index_close(index);
    result_cache_free(root.results);
    return handles.peak;
}

Test(handles, a_remembered_file_is_read_only_if_it_was_not_read_today)
{
    /* Tomorrow, since under relatime a read would move an older time to today. */
    const struct timespec times[] = {{.tv_sec = time(nullptr) + (time_t)25 * 3600}, {.tv_nsec = UTIME_OMIT}};
    cr_assert_eq(utimensat(AT_FDCWD, names[1], times, 0), 0);
    cr_assert_eq(pin_two_files(), 2);
    struct stat status;
    cr_assert_eq(stat(names[1], &status), 0);
    bool was_read_today = status.st_atime != times[0].tv_sec;
    cr_expect_eq(pin_two_files(), was_read_today ? 0 : 1);
    cr_expect_not(is_open(0));
}
