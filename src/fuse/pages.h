/* Putting a file's bytes into the kernel's page cache before they are asked for. Thread-safe.
 *
 * Such a store waits for any page that a read has locked, and a daemon that was killed in that wait could never exit.
 * So a file's pages are stored only until it is first opened, and that open waits for a store that is under way. */
#pragma once

#include "tree/tree.h"

struct fuse_session;
struct pages;
struct preload;

struct pages *pages_new(struct tree *tree);
void pages_free(struct pages *pages);

/* Before the first request. `sizes_keep_pages` says that the kernel keeps a file's pages when it learns its size. */
void pages_start(struct pages *pages, struct fuse_session *session, bool sizes_keep_pages);

/* Call before answering an open. A small file is stored then, which spares its read a round trip. */
[[nodiscard]] int pages_open(struct pages *pages, uint64_t node, struct blob_size size, struct error *err);

/* Around a pass for a file's size, which may make more than our own cache can hold, and often leaves a CPU idle.
 * Meanwhile its output is stored, for the reader that asked. Gives nullptr, which may be ended too, if it is not. */
struct preload *pages_begin_preload(struct pages *pages, uint64_t node);
void pages_end_preload(struct preload *preload);
