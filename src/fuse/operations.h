/* The filesystem's operations. Nothing changes while it is mounted, so the kernel may cache all that it is told. */
#pragma once

#include "fuse/pages.h"
#include "fuse/requests.h"

/* The session's context. */
struct filesystem {
    struct tree *tree;
    struct fuse_session *session;
    struct requests *requests;
    struct pages *pages;
    struct stat owned; /* what all nodes have in common */
    unsigned umask;
};

extern const struct fuse_lowlevel_ops operations;
