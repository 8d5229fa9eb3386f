/* Numbers and names the viewer's processes and threads for one rank's tracks, as they are first used. Viewers drop a
 * slice that does not nest, so such a slice moves from its track's lane 0 to another lane. One thread at a time. */
#pragma once

#include "analysis/rank/event_iterator.h"
#include "view/json/chrome_events.h"

struct track_layout {
    uint32_t first_number, number_count, max_number_count; /* of pids and tids */
    ARRAY(struct track_lanes) threads;
    struct id_map pids; /* by thread_description.process; a cache of what `threads` holds */
};

void track_layout_init(struct track_layout *layout, size_t rank_index, size_t rank_count);
size_t track_layout_get_footprint(const struct track_layout *layout);
void track_layout_free(struct track_layout *layout);

/* Takes the original events in the order of time. Sets `track`, and names it in `out` if it is new. */
[[nodiscard]] int track_layout_place(struct track_layout *layout, const struct event_iterator *iterator,
                                     const struct event *event, int64_t end_time, struct buffer *out,
                                     struct chrome_track *track, struct error *err);

void track_layout_save(const struct track_layout *layout, struct buffer *out);
[[nodiscard]] int track_layout_restore(struct track_layout *layout, const struct event_iterator *iterator,
                                       struct unpacker *saved, struct error *err);
