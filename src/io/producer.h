/* A producer makes a file's bytes front to back, and can be resumed from checkpoints. The stream layer turns any
 * producer into a blob. One thread uses a producer at a time; after a failure it is only closed. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"

constexpr size_t STEP = 256 * KIB; /* how much a producer is asked for at a time */
constexpr size_t CLOSEST_CHECKPOINTS = 512 * KIB;

/* A place to resume at. A stateless one, such as the start of a zstd frame, costs next to nothing to keep. */
struct checkpoint {
    uint64_t offset;     /* in the output */
    uint64_t input;      /* how far the input had been read */
    uint64_t detail;     /* the producer's own */
    uint32_t kind;       /* the producer's own */
    struct buffer state; /* holds offsets into lower streams, never their state */
};

/* What a file says about itself. */
struct layout {
    uint64_t size, input_size;
    ARRAY(struct checkpoint) checkpoints; /* stateless */
};

/* Leaves out a checkpoint that is too close to the last to be kept. False when out of memory. */
bool layout_add(struct layout *layout, uint64_t offset, uint64_t input, uint64_t detail);

struct producer;

struct producer_type {
    /* Appends about `want` bytes, unless it ends, fails or is about to grow its footprint. Bytes appended before damage
     * are good. */
    int (*produce)(struct producer *producer, struct buffer *out, size_t want, struct error *err);
    void (*close)(struct producer *producer);
    size_t (*footprint)(const struct producer *producer);

    /* Fills all but the offset of a checkpoint of the present position. nullptr if there are only stateless ones. */
    void (*save)(struct producer *producer, struct checkpoint *checkpoint);

    /* Optional, before the first produce: fills a zeroed layout with no decoding. False if the file states none. */
    bool (*read_layout)(struct producer *producer, struct layout *layout);

    /* Optional, from any thread: opens a part. It starts at the first place in input from..until that looks like a
     * stateless checkpoint, or at the producer's own if that is `from`, and ends at the first true one past `until`.
     * A part counts its output from 0. Leaves *part nullptr if there is no such place. */
    int (*open_part)(const struct producer *producer, uint64_t from, uint64_t until, struct producer **part,
                     struct error *err);
};

struct producer {
    const struct producer_type *type;
    bool ended;
    bool saves_quickly;          /* set by the stream: a checkpoint is to be quick rather than small */
    uint64_t input;              /* how far the input has been read; 0 if that has no meaning */
    uint64_t decoded;            /* bytes decompressed; the stream takes them for its count */
    uint64_t trusted;            /* set by the stream: output up to here has been made before */
    struct checkpoint stateless; /* the latest such one that it has passed */
    size_t untouched_bytes;      /* the part of footprint() that was never written, and so is not resident */
    size_t checkpoint_size;      /* a guess at what save() would write */
    uint64_t resume_cost;        /* as much output as it could make in the time that resuming takes, if that is long */
    uint64_t divisible_input;    /* the input's size while open_part() may be used, or 0 */
};

/* A checkpoint of a producer that has made `offset` bytes. Its state has failed if memory ran out. */
struct checkpoint producer_save(struct producer *producer, uint64_t offset);

/* Ends an open function: hands the producer over, or closes it if `rc` is a failure. Gives `rc`. */
static inline int producer_finish_open(struct producer *producer, int rc, struct producer **opened)
{
    if (rc != 0)
        producer->type->close(producer);
    else
        *opened = producer;
    return rc;
}

/* Takes nullptr. */
static inline struct unpacker checkpoint_unpacker(const struct checkpoint *from)
{
    return from != nullptr ? unpacker_of(&from->state) : (struct unpacker){0};
}
