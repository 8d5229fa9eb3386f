/* One rank's checkpoints by time, so that a window need not be reached from the start. A zeroed one is empty. */
#pragma once

#include "analysis/rank/event_iterator.h"

struct time_index {
    struct buffer
        packed; /* each: the time that all before it had ended by, and the iterator's state after its length */
    uint64_t next_offset, gap; /* in the iterator's input */
};

/* Call now and then between events. Takes a checkpoint if one is due. */
void time_index_offer(struct time_index *index, const struct event_iterator *iterator);

/* After the iterator's last event: appends as many as fit in `allowance` bytes, evenly; or nothing if none does. */
void time_index_pack(struct time_index *index, const struct event_iterator *iterator, uint64_t allowance,
                     struct buffer *out);

/* Of those packed, finds the last before which all had ended before `time`, on the trace's own clock. Sets *is_orderly
 * if the rank's times never step back. */
bool time_index_find(struct unpacker packed, uint64_t time, struct unpacker *state, bool *is_orderly);
