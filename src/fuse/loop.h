/* Takes requests from the kernel. */
#pragma once

#include "base/error.h"
#include "fuse/libfuse.h"
#include "io/workers.h"

/* Serves the session until it is unmounted or `stop` is readable. Meanwhile calls `tick` ten times a second; after it
 * returns false, not until there has been another request. */
[[nodiscard]] int loop_run(struct fuse_session *session, struct workers *workers, int stop, bool (*tick)(void *context),
                           void *context, struct error *err);
