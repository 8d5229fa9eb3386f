#include "source/posix_file.h"

#include "io/fully.h"
#include "io/task.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    END_LENGTH = 4096,
    ENDS_UNKNOWN = 0,
    APPEND_POLLS = 100,
};
static const int64_t APPEND_PATIENCE = SECOND, DAY = SECOND * 24 * 3600;

struct source_version {
    uint64_t size;
    int64_t modified;
};

struct file_state {
    struct handle *handle;
    uint64_t size;
    int64_t modified;
    uint64_t ends;                    /* a hash of the first and last bytes */
    _Atomic uint64_t stamp;           /* a hash of the three above and the inode; 0 until pinned, which sets them */
    struct source_version accepted;   /* the latest that was found to hold the pinned bytes */
    _Atomic uint64_t accepted_status; /* a hash of its size, mtime, ctime and inode */
    atomic_bool rewritten;
    _Atomic enum source_change last_change;
};

/* Small, since there may be millions that are only listed. */
struct posix_file {
    struct source_file front;
    struct blob blob;
    const struct posix_root *root;
    const char *path;
    struct file_state *_Atomic state; /* nullptr until the file is first used */
};

/* Guards pinning, the roots' arenas, and every file's `accepted`. */
static pthread_mutex_t versions = PTHREAD_MUTEX_INITIALIZER;

static bool is_pinned(const struct posix_file *file)
{
    return file->state != nullptr && file->state->stamp != 0;
}

static int64_t age_of(struct timespec time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return time.tv_sec > 0 && time.tv_sec <= now.tv_sec ? nanoseconds_of(now) - nanoseconds_of(time) : INT64_MAX;
}

/* Both leave out the device, whose number differs between the nodes that share a filesystem. */
static uint64_t hash_status(const struct stat *status)
{
    int64_t fields[] = {status->st_size, nanoseconds_of(status->st_mtim), nanoseconds_of(status->st_ctim),
                        (int64_t)status->st_ino};
    return XXH3_64bits(fields, sizeof fields);
}

static uint64_t stamp_with(const struct posix_file *file, ino_t inode)
{
    uint64_t fields[] = {file->state->size, (uint64_t)file->state->modified, file->state->ends, inode};
    return XXH3_64bits(fields, sizeof fields) | 1;
}

/* Of the file's first `size` bytes. False with errno set. */
static bool hash_ends(int fd, uint64_t size, uint64_t *ends)
{
    uint8_t bytes[2 * END_LENGTH];
    size_t length = MIN(size, sizeof bytes), tail = size > length ? END_LENGTH : 0;
    if (!read_fully(fd, 0, bytes, length - tail) || !read_fully(fd, size - tail, bytes + END_LENGTH, tail))
        return false;
    *ends = XXH3_64bits(bytes, length) | 1;
    return true;
}

static int stat_path(struct posix_file *file, struct stat *status, struct error *err)
{
    int rc = 0;
    int64_t start = monotonic_now();
    for (unsigned attempts = 0; rc == 0 && fstatat(file->root->handles->directory, file->path, status, 0) != 0;)
        if (!handles_should_retry(&attempts))
            rc = error_system(err, "%s: cannot stat", file->path);
    handles_note_latency(file->root->handles, start);
    return rc;
}

/* A file that cannot be read still has a size, so a failure only leaves *ends as it is. */
static void read_ends(struct posix_file *file, const struct stat *status, uint64_t *ends)
{
    struct error ignored;
    bool done = false;
    unsigned attempts = 0;
    int fd, cause;
    do {
        if (handles_borrow(file->root->handles, &file->state->handle, file->path, &fd, &ignored) != 0)
            return;
        struct stat opened;
        errno = 0;
        done = fstat(fd, &opened) == 0 && opened.st_ino == status->st_ino &&
               hash_ends(fd, (uint64_t)status->st_size, ends);
        cause = errno;
        handles_return(file->root->handles, &file->state->handle, !done);
        errno = cause;
    } while (!done && handles_should_retry(&attempts));
}

static uint64_t learn_ends(struct posix_file *file, const struct stat *status)
{
    struct result_cache *results = file->root->results;
    struct index_key key = {.name = index_name(INDEX_ENDS, file->path, 0), .stamp = hash_status(status)};
    uint64_t ends = ENDS_UNKNOWN;
    bool remembered = result_cache_find_number(results, &key, &ends);
    /* Even if the index has every answer, a read must show a purge by access time that the file is in use. */
    if (!remembered || age_of(status->st_atim) >= DAY)
        read_ends(file, status, &ends);
    if (!remembered && ends != ENDS_UNKNOWN)
        result_cache_add_number(results, &key, ends);
    return ends;
}

/* Call with `versions` locked. */
static void accept_version(struct posix_file *file, const struct stat *status)
{
    file->state->accepted = (struct source_version){(uint64_t)status->st_size, nanoseconds_of(status->st_mtim)};
    file->state->accepted_status = hash_status(status);
}

static int make_state(struct posix_file *file, struct error *err)
{
    pthread_mutex_lock(&versions);
    if (file->state == nullptr)
        file->state = arena_alloc(file->root->arena, sizeof *file->state);
    pthread_mutex_unlock(&versions);
    return file->state != nullptr ? 0 : error_no_memory(err);
}

static int pin(struct posix_file *file, struct error *err)
{
    if (is_pinned(file))
        return 0;
    int rc = task_may_wait(err);
    if (rc != 0 || (rc = make_state(file, err)) != 0)
        return rc;
    task_pause();
    struct stat status;
    rc = stat_path(file, &status, err);
    if (rc == 0 && !S_ISREG(status.st_mode))
        rc = error_set(err, EIO, "%s: no longer a regular file", file->path);
    if (rc == 0 && status.st_dev == file->root->handles->own_mount)
        rc = error_set(err, ELOOP, "%s: leads into the mount itself", file->path);
    uint64_t ends = rc == 0 ? learn_ends(file, &status) : ENDS_UNKNOWN;
    if (rc == 0 && ends == ENDS_UNKNOWN)
        rc = task_may_wait(err); /* a cancelled task must not pin less than the next one could */
    pthread_mutex_lock(&versions);
    if (rc == 0 && file->state->stamp == 0) {
        file->state->size = (uint64_t)status.st_size;
        file->state->modified = nanoseconds_of(status.st_mtim);
        file->state->ends = ends;
        accept_version(file, &status);
        file->state->stamp = stamp_with(file, status.st_ino);
    }
    pthread_mutex_unlock(&versions);
    task_resume();
    return rc;
}

static bool is_same_file(const struct posix_file *file, const struct stat *status)
{
    return S_ISREG(status->st_mode) && stamp_with(file, status->st_ino) == file->state->stamp;
}

static bool is_written_in_place(const struct stat *status, struct source_version before)
{
    return (uint64_t)status->st_size == before.size && nanoseconds_of(status->st_mtim) != before.modified;
}

/* An append moves the mtime before the size, and for that moment looks like a write in place. */
static bool stat_between_appends(int fd, struct source_version before, struct stat *status)
{
    const struct timespec pause = timespec_of(APPEND_PATIENCE / APPEND_POLLS);
    for (unsigned polls = 0; fstat(fd, status) == 0; polls++) {
        if (!is_written_in_place(status, before) || polls == APPEND_POLLS || age_of(status->st_mtim) > APPEND_PATIENCE)
            return true;
        nanosleep(&pause, nullptr);
    }
    return false;
}

/* Decides what has become of a file whose status has moved. A ctime that moved alone proves nothing, even if the mode
 * and owner are the same: `chmod -R` moves it for the files that it leaves as they were. */
static int judge(struct posix_file *file, int fd, enum source_change *change, struct error *err)
{
    pthread_mutex_lock(&versions);
    struct source_version before = file->state->accepted;
    pthread_mutex_unlock(&versions);
    struct stat status;
    if (!stat_between_appends(fd, before, &status))
        return error_system(err, "%s: cannot stat", file->path);
    if (!is_same_file(file, &status)) {
        *change = SOURCE_REPLACED;
        return 0;
    }
    uint64_t size = (uint64_t)status.st_size, ends = ENDS_UNKNOWN;
    bool intact = size >= before.size && !is_written_in_place(&status, before);
    if (intact && file->state->ends != ENDS_UNKNOWN && !hash_ends(fd, file->state->size, &ends))
        return error_system(err, "%s: cannot read", file->path);
    intact = intact && ends == file->state->ends && (ends != ENDS_UNKNOWN || size == file->state->size);
    pthread_mutex_lock(&versions);
    if (intact)
        accept_version(file, &status);
    else
        file->state->rewritten = true;
    pthread_mutex_unlock(&versions);
    *change = !intact ? SOURCE_REWRITTEN : size > file->state->size ? SOURCE_GROWN : SOURCE_SAME;
    return 0;
}

static int check_unchanged(struct posix_file *file, int fd, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(err, "%s: cannot stat", file->path);
    enum source_change change = SOURCE_SAME;
    int rc = 0;
    if (!file->state->rewritten && hash_status(&status) != file->state->accepted_status)
        rc = task_current()->must_not_wait ? task_may_wait(err) : judge(file, fd, &change, err);
    if (file->state->rewritten || change == SOURCE_REPLACED)
        return error_set(err, EIO, "%s: changed since it was first read; mount again to see the new file", file->path);
    return rc;
}

static int read_checked(struct posix_file *file, int fd, uint64_t offset, void *bytes, size_t length, struct error *err)
{
    int rc = 0;
    if (task_current()->must_not_wait) {
        /* Network filesystems refuse this flag, so fstat() will not block either. */
        if (preadv2(fd, &(struct iovec){bytes, length}, 1, (off_t)offset, RWF_NOWAIT) != (ssize_t)length)
            return error_nonzero(task_may_wait(err));
    } else {
        int64_t start = monotonic_now();
        if (!read_fully(fd, offset, bytes, length))
            rc = error_system(err, "%s: cannot read byte %" PRIu64, file->path, offset);
        handles_note_latency(file->root->handles, start);
    }
    /* Checked after the read, because a write moves the times before it changes any byte. */
    int checked = check_unchanged(file, fd, err);
    return checked != 0 ? checked : rc;
}

static enum source_change find_change(struct posix_file *file)
{
    struct error ignored;
    struct stat status;
    int fd, rc = stat_path(file, &status, &ignored);
    if (rc != 0)
        return rc == ENOENT || rc == ENOTDIR ? SOURCE_REMOVED : file->state->last_change;
    if (!is_same_file(file, &status))
        return SOURCE_REPLACED;
    if (file->state->rewritten)
        return SOURCE_REWRITTEN;
    /* Stands if the file cannot be read. */
    enum source_change change = (uint64_t)status.st_size > file->state->size ? SOURCE_GROWN : SOURCE_SAME;
    if (change == SOURCE_SAME &&
        ((uint64_t)status.st_size != file->state->size || nanoseconds_of(status.st_mtim) != file->state->modified))
        change = SOURCE_REWRITTEN;
    if (hash_status(&status) != file->state->accepted_status &&
        handles_borrow(file->root->handles, &file->state->handle, file->path, &fd, &ignored) == 0) {
        rc = judge(file, fd, &change, &ignored);
        handles_return(file->root->handles, &file->state->handle, rc != 0 || change == SOURCE_REPLACED);
    }
    return change;
}

void posix_file_look_for_change(struct source_file *front)
{
    struct posix_file *file = CONTAINER_OF(front, struct posix_file, front);
    if (!is_pinned(file))
        return;
    task_pause();
    file->state->last_change = find_change(file);
    task_resume();
}

static int read_once(struct posix_file *file, uint64_t offset, void *bytes, size_t length, struct error *err)
{
    int fd;
    int rc = handles_borrow(file->root->handles, &file->state->handle, file->path, &fd, err);
    if (rc != 0)
        return rc;
    rc = read_checked(file, fd, offset, bytes, length, err);
    /* After a failure the descriptor may be another file's, even one that would keep our own mount busy. */
    handles_return(file->root->handles, &file->state->handle, rc != 0 && rc != EWOULDBLOCK);
    return rc;
}

static int source_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct posix_file *file = CONTAINER_OF(blob, struct posix_file, blob);
    int rc = task_current()->must_not_wait ? 0 : task_may_wait(err);
    if (rc != 0 || (rc = pin(file, err)) != 0)
        return rc;
    length = bytes_within(file->state->size, offset, length);
    if (length == 0)
        return 0;
    task_pause();
    unsigned attempts = 0;
    do
        errno = rc = read_once(file, offset, bytes, length, err);
    while (rc == ESTALE && handles_should_retry(&attempts));
    task_resume();
    *got = rc == 0 ? length : 0;
    return rc;
}

static int source_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    struct posix_file *file = CONTAINER_OF(blob, struct posix_file, blob);
    int rc = pin(file, err);
    if (rc == 0)
        *size = (struct blob_size){.good = file->state->size};
    return rc;
}

static void source_prepare(struct blob *blob, uint64_t length, enum expectation expectation)
{
    struct posix_file *file = CONTAINER_OF(blob, struct posix_file, blob);
    struct error ignored;
    int fd;
    if (pin(file, &ignored) != 0 || expectation == EXPECT_SIZE)
        return;
    task_pause();
    if (handles_borrow(file->root->handles, &file->state->handle, file->path, &fd, &ignored) == 0) {
        posix_fadvise(fd, 0, (off_t)MIN(length, MIB), POSIX_FADV_WILLNEED);
        handles_return(file->root->handles, &file->state->handle, false);
    }
    task_resume();
}

static struct blob *blob_of(struct source_file *front)
{
    return &CONTAINER_OF(front, struct posix_file, front)->blob;
}

static int pin_front(struct source_file *front, struct error *err)
{
    return pin(CONTAINER_OF(front, struct posix_file, front), err);
}

static bool identity_at_hand(const struct source_file *front, struct source_identity *identity)
{
    const struct posix_file *file = CONTAINER_OF(front, struct posix_file, front);
    if (!is_pinned(file))
        return false;
    const struct file_state *state = file->state;
    *identity = (struct source_identity){.size = state->size, .modified = state->modified, .stamp = state->stamp};
    return true;
}

static int stat_size(struct source_file *front, uint64_t *size, struct error *err)
{
    struct stat status;
    task_pause();
    int rc = stat_path(CONTAINER_OF(front, struct posix_file, front), &status, err);
    task_resume();
    *size = rc == 0 ? (uint64_t)status.st_size : 0;
    return rc;
}

struct source_file *posix_file_new(const struct posix_root *root, const char *path)
{
    static const struct source_file_type type = {
        .blob = blob_of, .pin = pin_front, .identity_at_hand = identity_at_hand, .get_size = stat_size};
    static const struct blob_type blob_type = {
        .measure = source_measure, .read = source_read, .prepare = source_prepare};
    struct posix_file *file = arena_alloc(root->arena, sizeof *file);
    if (file == nullptr)
        return nullptr;
    *file = (struct posix_file){.front = {&type}, .blob = {&blob_type}, .root = root, .path = path};
    return &file->front;
}

enum source_change posix_file_last_change(const struct source_file *front)
{
    const struct posix_file *file = CONTAINER_OF(front, struct posix_file, front);
    return is_pinned(file) ? file->state->last_change : SOURCE_SAME;
}
