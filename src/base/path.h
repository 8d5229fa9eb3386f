/* The names in a path, as text alone. */
#pragma once

#include <string.h>

struct path_name {
    const char *start;
    size_t length;
};

/* Steps past the next name of a path, other than ".". False at its end. */
static inline bool path_next_name(const char **path, struct path_name *name)
{
    do {
        name->start = *path + strspn(*path, "/");
        name->length = strcspn(name->start, "/");
        *path = name->start + name->length;
    } while (name->length == 1 && name->start[0] == '.');
    return name->length > 0;
}
