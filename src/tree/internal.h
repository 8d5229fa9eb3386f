/* Shared by the files of the tree. */
#pragma once

#include "tree/prefetch.h"
#include "tree/tree.h"
#include "view/parquet_files.h"
#include "view/views.h"

/* A node is an area and a number within it. */
enum area {
    AREA_DIRECTORY,
    AREA_FILE,
    AREA_RANK,
    AREA_TEXT,
    AREA_VIEW,
    AREA_PARQUET
};
enum fixed_directory {
    DIRECTORY_ROOT = TREE_ROOT,
    DIRECTORY_FILES,
    DIRECTORY_MERGED,
    DIRECTORY_PARQUET,
    DIRECTORY_RANKS,
    DIRECTORY_SUMMARY,
    DIRECTORY_TEXT,
    DIRECTORY_LIMIT
};

static inline uint64_t node_of(enum area area, uint64_t number)
{
    return (uint64_t)area * COUNT_LIMIT + number;
}

static inline enum area area_of(uint64_t node)
{
    return (enum area)(node / COUNT_LIMIT);
}

static inline uint32_t number_of(uint64_t node)
{
    return (uint32_t)(node % COUNT_LIMIT);
}

/* The orders in which readers go through files. */
struct orders {
    struct prefetcher *prefetcher;
    struct sequence by_name, by_rank, by_text, by_parquet;
    struct once ranks_placed, texts_placed, parquet_listed;
    uint32_t *rank_of;    /* for each entry that is a rank's file too */
    atomic_bool in_ranks; /* where a name was last asked for */
};

struct tree {
    struct trace *trace;
    struct views *views;
    struct indexer indexer;
    struct orders orders;
};

/* nullptr for a folder. */
struct blob *tree_blob(const struct tree *tree, uint64_t node);

[[nodiscard]] int orders_init(struct tree *tree, struct error *err);
void orders_free(struct orders *orders);
[[nodiscard]] int orders_place_ranks(struct tree *tree, struct error *err); /* finds the ranks too */
[[nodiscard]] int orders_place_texts(struct tree *tree, struct error *err); /* selects them too */
[[nodiscard]] int orders_list_parquet_files(struct tree *tree, struct error *err);
void orders_visit(struct tree *tree, uint64_t node);
