/* A source file that lies in a directory. It holds no descriptor. Another mode, owner or link is no change to it. */
#pragma once

#include "base/arena.h"
#include "io/handles.h"
#include "source/file.h"
#include "table/result_cache.h"

/* What the files below one directory share. */
struct posix_root {
    struct arena *arena; /* holds the files; theirs alone once any is in use */
    struct handles *handles;
    struct result_cache *results; /* spares the reading of files that have not been touched; may be nullptr */
};

enum source_change {
    SOURCE_SAME,
    SOURCE_GROWN,
    SOURCE_REWRITTEN,
    SOURCE_REPLACED,
    SOURCE_REMOVED,
};

/* `root`, and `path` below its directory, must outlive the file. nullptr when out of memory. */
struct source_file *posix_file_new(const struct posix_root *root, const char *path);

/* Finds out what has become of a pinned one, which may block, and gives what was last found. */
void posix_file_look_for_change(struct source_file *front);
enum source_change posix_file_last_change(const struct source_file *front);
