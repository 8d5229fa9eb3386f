/* Relates a rank's events to one another: numbers the messages of each channel and the collectives of each
 * communicator, and pairs the two phases of an operation. A zeroed one is empty. */
#pragma once

#include "event/event.h"

struct event_matcher {
    struct id_map messages;    /* how many each end of a channel has had */
    struct id_map collectives; /* how many each communicator has had */
    ARRAY(struct open_operation) open;
    struct open_operation ended;
};

/* A channel is odd, which leaves its lowest bit to tell its two ends apart. */
static inline uint64_t get_channel_end(const struct event *event)
{
    return event->channel - (event->kind == TRACEMOUNT_SEND);
}

/* Numbers the messages at one end of a channel from 1. Gives 0 once the rank has too many channels. */
[[nodiscard]] int event_matcher_count_message(struct event_matcher *matcher, const struct event *event,
                                              uint32_t *number, struct error *err);

[[nodiscard]] int event_matcher_count_collective(struct event_matcher *matcher, const struct event *event,
                                                 struct error *err);

/* For an event with a phase. Sets *begin, until the next call, if it ends one that is known. */
[[nodiscard]] int event_matcher_pair(struct event_matcher *matcher, const struct event *event,
                                     const struct open_operation **begin, struct error *err);

void event_matcher_save(const struct event_matcher *matcher, struct buffer *out);
[[nodiscard]] int event_matcher_restore(struct event_matcher *matcher, struct unpacker *from, struct symbols *symbols,
                                        struct error *err);
size_t event_matcher_get_footprint(const struct event_matcher *matcher);
void event_matcher_free(struct event_matcher *matcher);
