#include "index/cache_dir.h"

#include "base/array.h"
#include "base/text.h"
#include "io/directory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const time_t ABANDONED_AFTER = 600; /* seconds without a write */

struct cached {
    uint64_t used, size;
    char name[64];
};

struct usage {
    int directory;
    const char *newest;
    ARRAY(struct cached) others;
    uint64_t newest_size, total;
};

int cache_dir_open(const char *path, int *directory, struct error *err)
{
    *directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*directory < 0 && errno == ENOENT && directory_make_all(path, 0700))
        *directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *directory >= 0 ? 0 : error_system(err, "cannot keep an index in %s", path);
}

static int note_file(void *context, const char *name, unsigned char type, struct error *err)
{
    (void)type;
    struct usage *usage = context;
    struct stat status;
    if (strspn(name, "0123456789abcdef") != 16 || name[16] != '.' || strlen(name) >= sizeof usage->others.items->name ||
        fstatat(usage->directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_uid != geteuid())
        return 0;
    if (text_ends_with(name, UNFINISHED_SUFFIX) && status.st_mtime + ABANDONED_AFTER < time(nullptr))
        unlinkat(usage->directory, name, 0);
    if (!text_ends_with(name, INDEX_SUFFIX))
        return 0;
    usage->total += (uint64_t)status.st_size;
    if (strcmp(name, usage->newest) == 0) {
        usage->newest_size = (uint64_t)status.st_size;
        return 0;
    }
    struct cached *file = array_push(&usage->others);
    if (file == nullptr)
        return error_no_memory(err);
    *file = (struct cached){.used = (uint64_t)nanoseconds_of(status.st_mtim), .size = (uint64_t)status.st_size};
    snprintf(file->name, sizeof file->name, "%s", name);
    return 0;
}

bool cache_dir_trim(int directory, uint64_t limit, const char *newest)
{
    struct usage usage = {.directory = directory, .newest = newest};
    struct error ignored;
    (void)directory_each(directory, ".", note_file, &usage, &ignored);
    bool fits = usage.newest_size <= limit;
    if (!fits && unlinkat(directory, newest, 0) == 0)
        usage.total -= usage.newest_size;
    array_sort(&usage.others, array_compare_keys);
    for (size_t i = 0; i < usage.others.count && usage.total > limit; i++) {
        unlinkat(directory, usage.others.items[i].name, 0);
        usage.total -= usage.others.items[i].size;
    }
    free(usage.others.items);
    return fits;
}
