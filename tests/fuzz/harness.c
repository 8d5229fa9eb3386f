#include "harness.h"

#include "base/array.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_NAMES = 24,
    PIECE = 5000
};

struct remembered {
    char *path;
    struct buffer bytes;
};

struct listing {
    struct tracemount *trace;
    void (*visit)(struct tracemount *trace, const char *path);
    const char *folder;
    int names;
};

static char scratch[PATH_MAX];
static ARRAY(struct remembered) files;

void require(bool holds, const char *claim, const char *path)
{
    if (holds)
        return;
    fprintf(stderr, "%s: it is not true that %s\n", path, claim);
    abort();
}

static int remove_visited(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)place;
    return type == FTW_DP ? rmdir(path) : unlink(path);
}

void remove_folder(const char *path)
{
    nftw(path, remove_visited, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch(void)
{
    remove_folder(scratch);
}

void enter_scratch(void)
{
    const char *base = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/fuzz-XXXXXX", base != nullptr ? base : "/dev/shm");
    require(mkdtemp(scratch) != nullptr && chdir(scratch) == 0, "it can be made", scratch);
    atexit(remove_scratch);
}

static void check_message(void *context, const char *message)
{
    (void)context;
    for (const char *at = message; *at != '\0'; at++)
        require((unsigned char)*at >= ' ', "it is safe to print", message);
}

struct tracemount *try_to_open(const char *source, struct tracemount_options options)
{
    struct tracemount *trace;
    options.cache_dir = "cache";
    options.spill_dir = ".";
    options.log = check_message;
    return tracemount_open(source, &options, &trace, nullptr) == 0 ? trace : nullptr;
}

static bool visit_name(void *context, const char *name, bool is_folder)
{
    struct listing *listing = context;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", listing->folder, listing->folder[0] != '\0' ? "/" : "", name);
    if (is_folder)
        tracemount_list(listing->trace, path, visit_name, &(struct listing){listing->trace, listing->visit, path, 0},
                        nullptr);
    else
        listing->visit(listing->trace, path);
    return ++listing->names < MOST_NAMES;
}

void each_file(struct tracemount *trace, void (*visit)(struct tracemount *trace, const char *path))
{
    visit_name(&(struct listing){trace, visit, "", 0}, "", true);
}

void read_and_remember(struct tracemount *trace, const char *path, size_t limit)
{
    static struct buffer room;
    size_t got;
    int rc = tracemount_read(trace, path, 0, buffer_room(&room, limit), limit, &got, nullptr);
    require(rc != ENOENT, "a listed file exists", path);
    if (rc != 0 || got == limit)
        return;
    struct remembered *file = array_push(&files);
    *file = (struct remembered){.path = strdup(path)};
    buffer_append(&file->bytes, room.data, got);
}

static void require_same(struct tracemount *trace, const char *path, const struct buffer *bytes)
{
    struct tracemount_stat status;
    require(tracemount_stat(trace, path, &status, nullptr) == 0 && !status.damaged && status.size == bytes->length,
            "its size is what was read", path);
    for (size_t end = bytes->length; end > 0; end = end > PIECE ? end / 2 : 0) {
        uint8_t piece[PIECE];
        size_t length = MIN(end, sizeof piece), got;
        require(tracemount_read(trace, path, end - length, piece, length, &got, nullptr) == 0 && got == length &&
                    memcmp(piece, bytes->data + end - length, length) == 0,
                "it reads the same again", path);
    }
}

void require_as_remembered(struct tracemount *trace, const char *path)
{
    for (size_t i = 0; i < files.count; i++)
        if (strcmp(files.items[i].path, path) == 0)
            require_same(trace, path, &files.items[i].bytes);
}

void forget_files(void)
{
    for (size_t i = 0; i < files.count; i++) {
        free(files.items[i].path);
        buffer_free(&files.items[i].bytes);
    }
    files.count = 0;
}
