/* A tree as a FUSE filesystem. */
#pragma once

#include "tree/tree.h"

#include <sys/ioctl.h>

#define MOUNT_TYPE "fuse.tracemount"

struct mount_options {
    const char *point;        /* a real path, which outlives the mount */
    const char *fuse_options; /* more for -o, or "" */
    unsigned umask;
    unsigned uid, gid; /* the owner to show, in place of whoever mounts */
    bool has_uid, has_gid;
    bool debug;
    bool auto_unmount; /* fusermount3 is to unmount if the daemon is killed */
};

struct mount;

/* Whether libfuse takes these options. It prints what it does not. */
bool mount_accepts(const struct mount_options *options);

/* Mounts nothing on `point`, and unmounts it. libfuse prints what goes wrong. With `auto_unmount` it leaves a
 * fusermount3 that watches `point` until this process ends. */
bool mount_try(const char *point, bool auto_unmount);

/* The tree is usable when this returns: requests wait for mount_serve(). */
[[nodiscard]] int mount_open(struct tree *tree, const struct mount_options *options, struct mount **opened,
                             struct error *err);

/* Returns once unmounted, or once the descriptor `stop` is readable. */
[[nodiscard]] int mount_serve(struct mount *mount, int stop, struct error *err);

/* Stops the tree's work, and unmounts. Gives ERROR_DAMAGE if a reader met damage, or else EIO if one met another
 * failure, or 0. */
int mount_close(struct mount *mount);

enum {
    STATUS_PAGE_SIZE = 16000
};

/* An ioctl on the root, since a file or an attribute for it would show in listings or slow them. */
struct status_page {
    uint64_t line; /* in: 0, or what the last page gave; out: where to go on, or 0 */
    char text[STATUS_PAGE_SIZE];
};

#define DAMAGED_KEY "damaged: "
#define STATUS_IOCTL _IOWR('t', 0x4d, struct status_page)
