/* Shared by the reader and the writer of the index. */
#pragma once

#include "index/index.h"
#include "index/index_file.h"

struct index {
    struct index_options options;
    char *directory_path;
    int directory;
    char stem[17]; /* the start of the names of this trace's files */
    char name[64]; /* that is written */
    struct index_file file;
    struct index_contributor *contributor; /* may be nullptr */
};

/* Merges the files of all shards into the index, and deletes them. */
[[nodiscard]] int index_take_in_shards(struct index *index, struct error *err);
