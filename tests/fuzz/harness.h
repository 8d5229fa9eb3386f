/* What the fuzzers share: a scratch folder, and a walk over a trace through the public API. */
#pragma once

#include "base/buffer.h"

#include <tracemount/tracemount.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts, which libFuzzer reports as a crash. */
void require(bool holds, const char *claim, const char *path);

/* Makes a folder in TMPDIR the working directory, until the exit. */
void enter_scratch(void);
void remove_folder(const char *path);

/* nullptr if it is refused. Unless the options say no_cache, its index is in "cache". */
struct tracemount *try_to_open(const char *source, struct tracemount_options options);

/* Visits the first few dozen files of each folder. */
void each_file(struct tracemount *trace, void (*visit)(struct tracemount *trace, const char *path));

/* Reads the start of a file and, if that is all of it, remembers its bytes. */
void read_and_remember(struct tracemount *trace, const char *path, size_t limit);

/* If the file is remembered, its size and some pieces, read from back to front, must be the same. */
void require_as_remembered(struct tracemount *trace, const char *path);
void forget_files(void);
