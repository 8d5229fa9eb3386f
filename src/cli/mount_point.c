/* Whether a mount can be made, found out before any long work. */
#include "cli/cli.h"
#include "io/directory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

int fuse_device_check(struct error *err)
{
    int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    if (fd >= 0)
        return close(fd);
    return error_set(
        err, EACCES,
        "cannot open /dev/fuse (%s), so nothing can be mounted here. Ask for access to it (in a container: "
        "--device /dev/fuse), or use --list, --cat or --extract, which need no FUSE",
        strerror(errno));
}

bool mount_point_is_ordinary(const char *path)
{
    static const unsigned long ordinary[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                                             OVERLAYFS_SUPER_MAGIC};
    struct statfs filesystem;
    if (statfs(path, &filesystem) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(ordinary); i++)
        if ((uint32_t)filesystem.f_type == ordinary[i])
            return true;
    return false;
}

/* What fusermount3 refuses differs between its versions, so on any other filesystem it is asked. */
static int check_as_user(const char *point, struct error *err)
{
    if (!has_fusermount())
        return error_set(
            err, ENOENT,
            "there is no setuid fusermount3 on PATH. Ask for the fuse3 package, or run 'tracemount SOURCE -- "
            "COMMAND', which needs none, or use --cat or --extract");
    char nearest[PATH_MAX];
    snprintf(nearest, sizeof nearest, "%s", point);
    while (access(nearest, F_OK) != 0 && strrchr(nearest, '/') > nearest)
        *strrchr(nearest, '/') = '\0';
    if (access(nearest, W_OK) != 0)
        return error_set(err, EACCES, "cannot mount on %s (%s); choose a folder that you can write to", point,
                         strerror(errno));
    if (mount_point_is_ordinary(nearest) || !directory_make_all(point, 0777) || mount_try(point, false))
        return 0;
    return error_set(
        err, EPERM,
        "fusermount3 refuses the filesystem that %s is on; choose a mount point on a local one, such as /tmp", point);
}

static int refuse_entry(void *path, const char *name, unsigned char type, struct error *err)
{
    (void)type;
    return error_set(err, ENOTEMPTY,
                     "%s: the mount point is not empty (it holds %s); choose an empty or new folder, or pass -o "
                     "nonempty to hide what is there until you unmount",
                     (const char *)path, name);
}

static int check_empty(const struct invocation *invocation, const char *real, struct error *err)
{
    char *source = realpath(invocation->operands[0], nullptr), *path = invocation->operands[1];
    /* -o nonempty is no cure for that, and opening the source refuses it. */
    bool hides_source = source != nullptr && path_is_within(source, real);
    free(source);
    return hides_source || access(real, F_OK) != 0 ? 0 : directory_each(AT_FDCWD, real, refuse_entry, path, err);
}

int mount_point_check(const struct invocation *invocation, char **real, struct error *err)
{
    const char *path = invocation->operands[1];
    struct stat status;
    struct statfs filesystem;
    /* The kernel may still know a dead mount's attributes, but it always asks for statfs. */
    if (statfs(path, &filesystem) != 0 && errno == ENOTCONN)
        return error_set(err, ENOTCONN, "%s: a dead mount is in the way (%s); remove it with: tracemount -u %s", path,
                         strerror(ENOTCONN), path);
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(err, ENOTDIR, "%s: the mount point is not a directory", path);
    if ((*real = path_resolve(path)) == nullptr)
        return error_system(err, "%s", path);
    int rc = mount_table_trace_at(*real) != 0
                 ? error_set(err, EBUSY, "%s: a trace is already mounted there; unmount it with: tracemount -u %s",
                             path, path)
                 : fuse_device_check(err);
    if (rc == 0 && !invocation->may_hide_files)
        rc = check_empty(invocation, *real, err);
    if (rc == 0 && geteuid() != 0)
        rc = check_as_user(*real, err);
    if (rc != 0)
        free(*real);
    return rc;
}
