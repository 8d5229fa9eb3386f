/* A killed run leaves no file that stands for all of it, so a source may name one that does not exist: the file that
 * the run would have written last, or what the names of its per-process files start with. */
#pragma once

#include <sys/stat.h>

/* Whether a name, with no folder, has the form of a run's. */
bool run_name_is_valid(const char *name);

/* As stat(), but fails unless the source can be read. A run's name gives the status of one of its files. */
int run_name_stat(const char *source, struct stat *status);
