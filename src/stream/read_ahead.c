#include "stream/read_ahead.h"

#include <stdlib.h>

/* With more readers than this, a fair share of memory would be too small to help. */
enum {
    SETS = 64,
    TRACKS_PER_SET = 16
};
static const uint64_t SHORTEST_RUN = 256 * KIB, SMALLEST_WINDOW = 128 * KIB;
static const uint64_t DISORDER = 512 * KIB; /* the kernel's reads can arrive out of order */

struct reader {
    struct track track;
    const void *stream;
    uint64_t run;  /* bytes read in sequence */
    uint64_t used; /* by the clock */
};

struct read_ahead {
    uint64_t memory, most;
    uint64_t clock; /* bytes read, of any stream */
    struct reader readers[SETS][TRACKS_PER_SET];
};

struct read_ahead *read_ahead_new(uint64_t memory, uint64_t most)
{
    struct read_ahead *read_ahead = calloc(1, sizeof *read_ahead);
    if (read_ahead != nullptr) {
        read_ahead->memory = memory;
        read_ahead->most = most;
    }
    return read_ahead;
}

void read_ahead_free(struct read_ahead *read_ahead)
{
    free(read_ahead);
}

static struct reader *reader_at(struct read_ahead *read_ahead, const void *stream, uint64_t offset)
{
    struct reader *set = read_ahead->readers[((uintptr_t)stream * UINT64_C(0x9e3779b97f4a7c15) >> 32) % SETS];
    struct reader *oldest = set;
    for (struct reader *reader = set; reader < set + TRACKS_PER_SET; reader++) {
        if (reader->stream == stream && offset + DISORDER > reader->track.next &&
            offset < reader->track.next + DISORDER)
            return reader;
        if (reader->used < oldest->used)
            oldest = reader;
    }
    *oldest = (struct reader){.track = {.began = read_ahead->clock, .next = offset}, .stream = stream};
    return oldest;
}

struct track *read_ahead_note(struct read_ahead *read_ahead, const void *stream, uint64_t offset, size_t length,
                              uint64_t *window)
{
    struct reader *reader = reader_at(read_ahead, stream, offset);
    struct track *track = &reader->track;
    reader->used = read_ahead->clock += length;
    reader->run += offset + 3 * length > track->next ? length : 0; /* not for one that goes backwards */
    track->next = MAX(track->next, offset + length);
    /* A reader gets the share of memory that it has of all reading, so thousands of readers in turn get none. */
    double share = (double)reader->run / (double)MAX(read_ahead->clock - track->began, 1);
    uint64_t fair = MIN((uint64_t)(share * (double)read_ahead->memory), read_ahead->most);
    *window = reader->run >= SHORTEST_RUN && fair >= SMALLEST_WINDOW ? MIN(2 * reader->run, fair) : 0;
    return track;
}
