/* Mounting with no fusermount3. */
#include "cli/cli.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

static bool write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
    if (fd >= 0)
        close(fd);
    return written;
}

static bool keep_id(const char *map, unsigned id)
{
    char line[64];
    snprintf(line, sizeof line, "%u %u 1\n", id, id);
    return write_setting(map, line);
}

bool namespace_enter(void)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    bool entered = (user == 0 && unshare(CLONE_NEWNS) == 0) ||
                   (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_setting("/proc/self/setgroups", "deny") &&
                    keep_id("/proc/self/uid_map", user) && keep_id("/proc/self/gid_map", group));
    /* A slave, so that what the site mounts on demand still appears. */
    return entered && mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
}
