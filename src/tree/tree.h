/* A trace as a tree of names and nodes. A node is a number that is never 0 and stays valid while the tree is open.
 * Thread-safe; whatever may wait obeys the current task. */
#pragma once

#include "io/loan.h"
#include "tree/indexer.h"
#include "view/views.h"

enum {
    TREE_ROOT = 1
};

struct tree;

[[nodiscard]] int tree_open(const char *source, const struct tracemount_options *options,
                            const struct trace_purpose *purpose, struct tree **opened, struct error *err);

/* Ends all work, saves the index and frees the tree. Fails only if the index could not be saved. */
[[nodiscard]] int tree_close(struct tree *tree, struct error *err);

struct trace *tree_trace(const struct tree *tree);
struct views *tree_views(const struct tree *tree);
struct indexer *tree_indexer(struct tree *tree);

struct tree_child {
    uint64_t node; /* 0 past the last child */
    bool is_folder;
    char name[NAME_MAX + 1];
};

bool tree_is_folder(const struct tree *tree, uint64_t node);
bool tree_can_be_narrowed(const struct tree *tree, uint64_t node); /* by ranks or time: a view, or a folder with some */
uint64_t tree_parent(const struct tree *tree, uint64_t folder);
[[nodiscard]] int tree_child_at(struct tree *tree, uint64_t folder, uint64_t position, struct tree_child *child,
                                struct error *err);
[[nodiscard]] int tree_lookup(struct tree *tree, uint64_t folder, const char *name, uint64_t *node, struct error *err);
[[nodiscard]] int tree_resolve(struct tree *tree, const char *path, uint64_t *node, struct error *err);

struct tree_stat {
    bool is_folder;
    struct blob_size size;
    int64_t modified; /* in nanoseconds */
};

/* A reader has come to this file, so the ones that are likely to follow are got ready. Never waits. */
void tree_expect(struct tree *tree, uint64_t node);

/* Does tree_expect() too. May take a pass over the file. */
[[nodiscard]] int tree_stat(struct tree *tree, uint64_t node, struct tree_stat *status, struct error *err);

/* For listings: starts no work of any kind, and is false if some would be needed. */
bool tree_stat_at_hand(struct tree *tree, uint64_t node, struct tree_stat *status);

/* Whether a failure to make the file should fail its open, rather than its stat or a read. DuckDB's glob silently skips
 * a file whose stat fails, and engines that map a file get SIGBUS from a failed read. */
bool tree_fails_at_open(uint64_t node);

/* Frees what is kept for reads of the file, if it would otherwise stay. No other thread may be using the file. */
void tree_discard_content(struct tree *tree, uint64_t node);

/* As blob_read(). */
[[nodiscard]] int tree_read(struct tree *tree, uint64_t node, uint64_t offset, void *bytes, size_t length, size_t *got,
                            struct error *err);

/* As loan_borrow(). */
[[nodiscard]] int tree_borrow(struct tree *tree, uint64_t node, uint64_t offset, size_t length, struct loan *loan,
                              struct error *err);

/* As analysis_get_progress(), but it also moves within a compressed file whose size is not yet known. Never waits. */
struct analysis_progress tree_get_analysis_progress(struct tree *tree);

/* Appends `key: value` lines: the counters, which are followed in --status by the damaged files. */
void tree_describe(struct tree *tree, struct buffer *out);
