/* -u and --status, which talk to a running daemon. */
#include "cli/cli.h"
#include "io/directory.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long -u waits for the daemon when the user has no inotify watch left. */
static const int64_t UNWATCHED_PATIENCE = 10000 * MILLISECOND;

static int find_mount(const char *path, char **real, struct error *err)
{
    /* With a slash at its end, resolving the path would ask a daemon that may be dead. */
    char bare[PATH_MAX];
    snprintf(bare, sizeof bare, "%s", path);
    for (size_t length = strlen(bare); length > 1 && bare[length - 1] == '/';)
        bare[--length] = '\0';
    if ((*real = realpath(bare, nullptr)) == nullptr)
        return error_system(err, "%s", path);
    if (mount_table_trace_at(*real) != 0)
        return 0;
    free(*real);
    return error_set(err, EINVAL, "%s: no trace is mounted there", path);
}

static int ask_status(const char *point, struct status_page *page, struct error *err)
{
    int fd = open(point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int rc = fd >= 0 && ioctl(fd, STATUS_IOCTL, page) == 0 ? 0 : error_system(err, "%s", point);
    if (fd >= 0)
        close(fd);
    page->text[sizeof page->text - 1] = '\0';
    if (rc == ENOTCONN)
        return error_set(err, rc, "%s; its daemon is gone, so remove it with: tracemount -u %s", err->text, point);
    return rc;
}

int mode_status(struct invocation *invocation)
{
    struct error err;
    char *point;
    if (find_mount(invocation->operands[0], &point, &err) != 0)
        return fail(&err);
    struct status_page page = {0};
    int rc;
    do
        if ((rc = ask_status(point, &page, &err)) == 0)
            fputs(page.text, stdout);
    while (rc == 0 && page.line != 0);
    free(point);
    return rc != 0 ? fail(&err) : EXIT_DONE;
}

int unmount(const char *point, bool lazily, struct error *err)
{
    if (umount2(point, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)) == 0)
        return 0;
    if (errno == EPERM) {
        char *arguments[] = {"fusermount3", lazily ? "-uzq" : "-u", "--", (char *)point, nullptr};
        pid_t helper;
        int status;
        if ((errno = posix_spawnp(&helper, arguments[0], nullptr, nullptr, arguments, environ)) != 0)
            return error_system(err, "cannot run fusermount3 to unmount %s", point);
        if (waitpid(helper, &status, 0) == helper && status == 0)
            return 0;
    } else if (errno != EBUSY) {
        return error_system(err, "cannot unmount %s", point);
    }
    return error_set(err, EBUSY,
                     "cannot unmount %s. If it is busy, a process has a file or its working directory there: find it "
                     "with `fuser -vm`, or detach the mount with `fusermount3 -uz`",
                     point);
}

/* A zombie has ended too, and in a container nothing may ever reap it. */
static bool is_running(long pid)
{
    char state;
    long parent;
    return process_read(pid, &state, &parent) && state != 'Z' && state != 'X';
}

static bool await_end(long daemon, int64_t patience)
{
    struct timespec pause = timespec_of(MILLISECOND / 4);
    for (int64_t start = monotonic_now(); is_running(daemon); nanosleep(&pause, nullptr))
        if (monotonic_now() - start >= patience)
            return false;
    return true;
}

static bool shares_with_us(long pid, const char *link)
{
    char ours[64], theirs[64];
    snprintf(ours, sizeof ours, "/proc/self/%s", link);
    snprintf(theirs, sizeof theirs, "/proc/%ld/%s", pid, link);
    struct stat a, b;
    return stat(ours, &a) == 0 && stat(theirs, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Seen from a container, the daemon's pid may be another process's, and its own mount is not ours to end. */
static bool tell_to_end(long daemon)
{
    return shares_with_us(daemon, "exe") && shares_with_us(daemon, "ns/mnt") && shares_with_us(daemon, "ns/pid") &&
           kill((pid_t)daemon, SIGNAL_UNMOUNTED) == 0;
}

/* The kernel ends the daemon when the last copy of the mount goes, and tells a watcher so before umount returns. But
 * any container that started meanwhile, even another user's, holds a copy, so only those that we can see count. */
static int unmount_and_wait(const char *point, long daemon, struct error *err)
{
    dev_t trace = mount_table_trace_at(point);
    int watcher = inotify_init1(IN_CLOEXEC);
    bool is_watched = watcher >= 0 && inotify_add_watch(watcher, point, IN_UNMOUNT | IN_DELETE_SELF) >= 0;
    int rc = unmount(point, false, err);
    bool was_last = is_watched && poll(&(struct pollfd){watcher, POLLIN, 0}, 1, 0) > 0;
    if (watcher >= 0)
        close(watcher);
    if (rc != 0)
        return rc;
    bool is_bound = !was_last && mount_table_has(trace);
    bool is_ending = was_last || (!is_bound && tell_to_end(daemon));
    if (!await_end(daemon, is_ending ? INT64_MAX : is_watched || is_bound ? 0 : UNWATCHED_PATIENCE))
        say("%s is unmounted, but its daemon (pid %ld) goes on while %s still has the trace", point, daemon,
            is_bound ? "a bind mount" : "another mount namespace");
    return 0;
}

int mode_unmount(struct invocation *invocation)
{
    struct error err;
    char *point;
    if (find_mount(invocation->operands[0], &point, &err) != 0)
        return fail(&err);
    struct status_page page = {0};
    long daemon = ask_status(point, &page, &err) == 0 ? strtol(page.text + strlen("pid: "), nullptr, 10) : 0;
    int rc = daemon > 0 ? unmount_and_wait(point, daemon, &err) : unmount(point, false, &err);
    free(point);
    return rc != 0 ? fail(&err) : EXIT_DONE;
}
