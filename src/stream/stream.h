/* A stream turns a producer into a blob with an exact size and cheap random reads. The streams of one pool share a
 * memory budget, workers and a saved index. Everything here is thread-safe. */
#pragma once

#include "base/report.h"
#include "index/index.h"
#include "io/blob.h"
#include "io/budget.h"
#include "io/producer.h"
#include "io/workers.h"
#include "stream/excerpts.h"
#include "table/spill.h"

struct stream_pool;

struct stream_pool_options {
    size_t memory;
    struct workers *workers;
    struct report *report;
    struct spill *spill;
    struct index *index;   /* may be nullptr */
    bool decode_for_sizes; /* rather than believe the size that a file states */
    bool may_spill_scans;  /* any slice may be read later; see stream_note_unordered_slice() */
    bool check_index;      /* check a stream's saved checkpoints when they are loaded, rather than when they are used */
};

struct stream_pool *stream_pool_new(const struct stream_pool_options *options);
void stream_pool_free(struct stream_pool *pool); /* with all that its streams hold, so before they are freed */

struct budget *stream_pool_budget(struct stream_pool *pool);

/* Until this is called with nullptr, this thread reads saved streams through the excerpts. */
void stream_use_excerpts(struct excerpts *excerpts);

/* In bytes. */
struct stream_counters {
    uint64_t memory, peak_memory;
    uint64_t decoded, decoded_in_parts; /* the second is among the first */
    uint64_t input_passed;              /* in first passes, for showing progress */
};

struct stream_counters stream_pool_counters(struct stream_pool *pool);

/* Writes what has been learned to the index. One thread at a time. */
[[nodiscard]] int stream_pool_save(struct stream_pool *pool, struct error *err);

/* How to make a family of streams, told apart by `item`. It outlives them, and none of them reads from another. */
struct recipe {
    struct stream_pool *pool;
    int (*open)(struct recipe *recipe, uint32_t item, const struct checkpoint *from, struct producer **producer,
                struct error *err);
    /* nullptr if these streams are not saved. Must not block once it has succeeded for an item. */
    int (*identify)(struct recipe *recipe, uint32_t item, struct index_key *key, struct error *err);
    /* Optional: finds the exact size more quickly than a producer would. After ERROR_DAMAGE a producer finds it. */
    int (*find_size)(struct recipe *recipe, uint32_t item, uint64_t *size, struct error *err);
    /* Optional: the size that is stated for it elsewhere, or UINT64_MAX. Its producers must check that. */
    uint64_t (*stated_size)(struct recipe *recipe, uint32_t item);
    bool one_at_a_time; /* its producers are large and slow to resume, so a stream has only one */
};

/* Small, since there may be millions. Apart from `blob`, the fields are private. */
struct stream {
    struct blob blob;
    struct recipe *recipe;
    struct extents *extents;
    struct cursors *cursors;
    struct checkpoints *checkpoints;
    struct copies *copies;
    const char *damage;
    uint64_t size;            /* while that is unknown, how far a producer has got */
    uint64_t wasted;          /* output that was made again only to get past it */
    uint64_t undivided_until; /* after parts failed */
    int64_t read_at;
    uint32_t item;
    uint8_t state;
    atomic_bool loaded;
    bool unsaved : 1, lost_checkpoints : 1;
    bool spills_scan;
    atomic_bool is_container; /* views read its ranks in several passes, so what they read stays cached if it fits */
};

void stream_init(struct stream *stream, struct recipe *recipe, uint32_t item);

/* A slice that is a file by itself: nothing past its end is read ahead, and it can be prepared. */
void stream_slice_init(struct slice *slice, struct stream *whole, uint64_t start, uint64_t length);

/* blob_read() for one who goes through once, ahead of the readers. Like a pass for the size, it leaves the start of the
 * output in the cache. */
[[nodiscard]] int stream_scan(struct stream *stream, uint64_t offset, void *bytes, size_t length, size_t *got,
                              struct error *err);

/* Has a scan leave these bytes in the cache too, if it has just passed them and there is room. */
void stream_keep(struct stream *stream, uint64_t offset, uint64_t length);

/* Says that a scan has passed a slice that readers will not come to in the stream's order. If it is far from a
 * checkpoint, the rest of the scan copies to the spill what it cannot leave in the cache. */
void stream_note_unordered_slice(struct stream *stream, uint64_t offset, uint64_t length);

/* Where the last frame, block or member starts that a pass has come to. Checksums before that have been passed. */
uint64_t stream_last_frame(struct stream *stream);

/* blob_measure(), with a limit to how much of the start a pass leaves in the cache. */
[[nodiscard]] int stream_find_size(struct stream *stream, uint64_t most_kept, struct blob_size *size,
                                   struct error *err);
