/* libfuse's low-level interface, the same for every version from 3.3 on. */
#pragma once

#define FUSE_USE_VERSION 35

#include <fuse_lowlevel.h>

/* Before 3.9 it cannot be asked for. */
#ifndef FUSE_CAP_EXPLICIT_INVAL_DATA
#define FUSE_CAP_EXPLICIT_INVAL_DATA 0
#endif

/* An ioctl's command is an int before 3.5, and unsigned since. FUSE_VERSION cannot tell: it says 3.2 on both sides. */
typedef void (*signed_ioctl_handler)(fuse_req_t, fuse_ino_t, int, void *, struct fuse_file_info *, unsigned,
                                     const void *, size_t, size_t);
typedef typeof(_Generic((struct fuse_lowlevel_ops){0}.ioctl, signed_ioctl_handler: 0, default: 0U)) ioctl_command;
