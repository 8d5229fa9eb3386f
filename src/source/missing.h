/* A file that the trace names and the source lacks. It is damaged from its first byte, so that no reader takes an
 * incomplete trace for a whole one. */
#pragma once

#include "source/catalog.h"

/* Reports the damage. nullptr when out of memory. */
struct blob *missing_file_new(struct arena *arena, struct report *report, const char *name, const char *cause);

/* The same, by its path from the catalog's home. */
struct blob *missing_file_at_home(struct arena *arena, const struct catalog *catalog, const char *name,
                                  const char *cause);
