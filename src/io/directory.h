/* Listing and making directories. */
#pragma once

#include "base/error.h"

#include <dirent.h>
#include <sys/types.h>

/* Calls `visit` with each name but . and .. in `path` below `base`, and its DT_ type. Stops at a failure. */
[[nodiscard]] int directory_each(int base, const char *path,
                                 int (*visit)(void *, const char *, unsigned char, struct error *), void *context,
                                 struct error *err);

enum {
    UNIQUE_NAME_SIZE = 64
};

/* Creates PREFIX.RANDOM.SUFFIX, for reading and writing, and gives its name. -1 with errno set. */
int directory_create_unique(int directory, const char *prefix, const char *suffix, mode_t mode,
                            char name[UNIQUE_NAME_SIZE]);

/* As mkdir -p. False with errno set. */
bool directory_make_all(const char *path, mode_t mode);

/* Whether `path` is `folder` or lies below it. Both are real paths. */
bool path_is_within(const char *path, const char *folder);

/* As realpath(), but the last parts need not exist. nullptr with errno set. */
char *path_resolve(const char *path);
