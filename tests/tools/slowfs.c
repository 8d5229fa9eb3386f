/* A read-only view of a folder in which every call takes a given time, like a network filesystem.
 *
 *   slowfs MILLISECONDS SOURCE MOUNTPOINT [FUSE OPTIONS]
 *
 * Calls wait side by side. The kernel caches no names, attributes or data, so a second run is as slow as the first.
 *
 * If SLOWFS_FAULTS is a folder's full path, a file NAME.open, NAME.read or NAME.stat in it makes that call on NAME go
 * wrong for as long as it is there. It holds "FAULT TIMES OFFSET": FAULT is the name of an errno value, `short` or
 * `hang`; only the first TIMES calls are struck, and only reads that reach OFFSET. Each adds a byte to NAME.struck.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#ifndef FUSE_USE_VERSION
#define FUSE_USE_VERSION 31
#endif
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "numbers.h"

struct slowfs {
    int source;
    const char *faults; /* may be nullptr */
    struct timespec latency;
};

/* Every operation starts here. */
static const struct slowfs *round_trip(void)
{
    const struct slowfs *fs = fuse_get_context()->private_data;
    nanosleep(&fs->latency, nullptr);
    return fs;
}

static const char *relative(const char *path)
{
    return path[1] ? path + 1 : ".";
}

static bool count_strike(const struct slowfs *fs, const char *path, long times)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char tally[PATH_MAX];
    (void)snprintf(tally, sizeof tally, "%s%s.struck", fs->faults, path);
    pthread_mutex_lock(&lock);
    int fd = open(tally, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool struck = fd >= 0 && lseek(fd, 0, SEEK_END) < times && write(fd, "x", 1) == 1;
    if (fd >= 0)
        close(fd);
    pthread_mutex_unlock(&lock);
    return struck;
}

/* Returns 0 or a negative errno value. `end` is where a read would end; a short one gets a smaller *size. */
static int inject_fault(const struct slowfs *fs, const char *path, const char *call, off_t end, size_t *size)
{
    static const struct {
        const char *name;
        int code;
    } errors[] = {{"EIO", EIO}, {"ESTALE", ESTALE}, {"EINTR", EINTR}, {"EMFILE", EMFILE}, {"ENOMEM", ENOMEM}};
    if (fs->faults == nullptr)
        return 0;
    char rule[PATH_MAX];
    (void)snprintf(rule, sizeof rule, "%s%s.%s", fs->faults, path, call);
    FILE *file = fopen(rule, "re");
    if (file == nullptr)
        return 0;
    char fault[16];
    char times[16];
    char offset[16];
    int fields = fscanf(file, "%15s %15s %15s", fault, times, offset);
    (void)fclose(file);
    if (fields != 3 || end < number_argument(offset, 0) || !count_strike(fs, path, number_argument(times, 1)))
        return 0;
    while (strcmp(fault, "hang") == 0 && access(rule, F_OK) == 0)
        usleep(10000);
    if (strcmp(fault, "short") == 0 && size != nullptr)
        *size = (*size + 2) / 3;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (strcmp(fault, errors[i].name) == 0)
            return -errors[i].code;
    return 0;
}

static void *slow_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
    config->entry_timeout = 0;
    config->negative_timeout = 0;
    config->attr_timeout = 0;
    config->direct_io = 1;
    config->use_ino = 1;
    /* The kernel makes first lookups in a folder one at a time, but rechecks known names side by side. Listing with
     * attributes makes every name known, so the first run is no slower than the next. */
    connection->want &= ~(unsigned)FUSE_CAP_READDIRPLUS_AUTO;
    return fuse_get_context()->private_data;
}

static int slow_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
    const struct slowfs *fs = round_trip();
    int rc = inject_fault(fs, path, "stat", 0, nullptr);
    if (rc != 0)
        return rc;
    rc = file ? fstat((int)file->fh, status) : fstatat(fs->source, relative(path), status, 0);
    return rc == 0 ? 0 : -errno;
}

static int slow_open(const char *path, struct fuse_file_info *file)
{
    const struct slowfs *fs = round_trip();
    int rc = inject_fault(fs, path, "open", 0, nullptr);
    if (rc != 0)
        return rc;
    int fd = openat(fs->source, relative(path), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    file->fh = (uint64_t)fd;
    return 0;
}

static int slow_read(const char *path, char *buffer, size_t size, off_t offset, struct fuse_file_info *file)
{
    int rc = inject_fault(round_trip(), path, "read", offset + (off_t)size, &size);
    if (rc != 0)
        return rc;
    ssize_t length = pread((int)file->fh, buffer, size, offset);
    return length < 0 ? -errno : (int)length;
}

static int slow_readdir(const char *path, void *buffer, fuse_fill_dir_t fill, off_t offset, struct fuse_file_info *file,
                        enum fuse_readdir_flags flags)
{
    (void)path;
    (void)flags;
    round_trip();
    int folder = (int)file->fh;
    if (lseek(folder, offset, SEEK_SET) < 0)
        return -errno;
    struct dirent64 entries[16];
    ssize_t length = 0;
    while ((length = getdents64(folder, entries, sizeof entries)) > 0) {
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            struct stat status;
            int found = fstatat(folder, entry->d_name, &status, 0) == 0;
            if (found && fill(buffer, entry->d_name, &status, entry->d_off, FUSE_FILL_DIR_PLUS) != 0)
                return 0;
            at += entry->d_reclen;
        }
    }
    return length < 0 ? -errno : 0;
}

static int slow_release(const char *path, struct fuse_file_info *file)
{
    (void)path;
    round_trip();
    close((int)file->fh);
    return 0;
}

static const struct fuse_operations operations = {
    .init = slow_init,
    .getattr = slow_getattr,
    .open = slow_open,
    .read = slow_read,
    .release = slow_release,
    .opendir = slow_open,
    .readdir = slow_readdir,
    .releasedir = slow_release,
};

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: slowfs MILLISECONDS SOURCE MOUNTPOINT [FUSE OPTIONS]");
    long milliseconds = number_argument(argv[1], 0);
    struct slowfs fs = {
        .source = open(argv[2], O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .faults = getenv("SLOWFS_FAULTS"),
        .latency = {.tv_sec = milliseconds / 1000, .tv_nsec = milliseconds % 1000 * 1000000},
    };
    if (fs.source < 0)
        err(1, "%s", argv[2]);

    /* Ours take the place of the two arguments used above. From 3.12 on, libfuse stops at ten threads unless told. */
    argv[1] = "-oro,subtype=slowfs";
    argv[2] = fuse_version() >= FUSE_MAKE_VERSION(3, 12) ? "-omax_threads=256" : "-omax_idle_threads=256";
    return fuse_main(argc, argv, &operations, &fs);
}
