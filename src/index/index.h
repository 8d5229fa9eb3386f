/* The saved index of one trace: a checksummed map from names to what was learned about them. It is only a cache, so
 * whatever is stale or damaged is simply not found. Thread-safe, with one writer at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct index;
struct index_writer;

enum index_kind {
    INDEX_FILE,       /* a source file's stream */
    INDEX_RANK,       /* a note of the rank stored in a source file */
    INDEX_DERIVED,    /* anything made from several files */
    INDEX_ENDS,       /* a note of the hash of a source file's ends */
    INDEX_LATE_RANK,  /* the same as INDEX_RANK, from a search of the whole file */
    INDEX_LIKENESS,   /* a note of whether a source file holds JSON events */
    INDEX_ZIPPED,     /* the stream that takes a source file out of a zip */
    INDEX_PROCESSES,  /* a note of the processes that a source file defines */
    INDEX_NSYS_PROBE, /* a note of whether a source file is from Nsight Systems */
    INDEX_KIND_LIMIT,
};

enum {
    INDEX_ENTRY_OVERHEAD = 48 /* bytes, beside its head and body */
};

struct index_key {
    uint64_t name;      /* from index_name() */
    uint64_t stamp;     /* changes whenever the entry must be made again */
    uint64_t allowance; /* bytes that the entry's head and body may take */
    bool is_private;    /* of a stream: the index keeps none of its bytes, so neither checkpoints nor excerpts */
};

struct index_entry {
    uint64_t value;
    unsigned state; /* below 15 */
    struct buffer head;
    uint64_t body_at; /* for index_read() */
};

/* One task's share of the work of indexing. A zeroed one is all of it. */
struct shard {
    uint32_t number, count;
};

struct index_options {
    const char *directory; /* made if it is missing */
    const char *trace;     /* its real path */
    struct shard shard;    /* a share is saved in a file of its own, which the next open of the whole takes in */
    uint64_t size_limit;   /* of the whole directory */
    /* The path of each of the trace's files, then nullptr. The entries of other files are dropped. */
    const char *(*path_at)(void *context, size_t position);
    void *context;
};

uint64_t index_name(enum index_kind kind, const char *text, uint64_t number);

[[nodiscard]] int index_open(const struct index_options *options, struct index **opened, struct error *err);
void index_close(struct index *index);
uint64_t index_size_limit(const struct index *index);

/* Both see the file as it was when opened. The caller frees entry->head, found or not. */
bool index_find(struct index *index, const struct index_key *key, struct index_entry *entry);
bool index_read(struct index *index, uint64_t offset, void *bytes, size_t length);

/* Adds entries to each save. */
struct index_contributor {
    bool (*has_news)(struct index_contributor *self);
    void (*contribute)(struct index_contributor *self, struct index_writer *writer);
    void (*note_saved)(struct index_contributor *self); /* after a save that succeeded */
};

/* Before other threads use the index. There is at most one. */
void index_set_contributor(struct index *index, struct index_contributor *contributor);

/* Whether there is anything to save, beside what the caller has. */
bool index_has_news(struct index *index);

/* Writes a new file: the added entries, the contributor's, and whatever else the newest file has. Commit frees the
 * writer. */
[[nodiscard]] int index_writer_new(struct index *index, struct index_writer **made, struct error *err);
void index_writer_add(struct index_writer *writer, const struct index_key *key, const struct index_entry *entry,
                      const struct buffer *body);
void index_writer_remove(struct index_writer *writer, uint64_t name);
[[nodiscard]] int index_writer_commit(struct index_writer *writer, struct error *err);
