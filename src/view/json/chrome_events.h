/* Events in Chrome's trace format. Each starts with a comma, so one that needs none comes first in the file. */
#pragma once

#include "format/event_source.h"
#include "format/ranks.h"

/* A thread as the viewer knows it. */
struct chrome_track {
    uint64_t process, thread;
    char text[64]; /* what each of its events has between the phase and the time */
    size_t length;
};

/* Neither number is 0, which Perfetto keeps for the idle task. */
void chrome_track_init(struct chrome_track *track, uint64_t process, uint64_t thread);

/* `name` is nullptr if the rank is one process. */
void chrome_name_process(struct buffer *out, const struct chrome_track *track, const struct rank *rank,
                         const char *name);
void chrome_name_lane(struct buffer *out, const struct chrome_track *track, uint64_t sort_index, const char *name,
                      size_t lane_index);
void chrome_name_thread(struct buffer *out, const struct chrome_track *track, const struct rank *rank, uint32_t thread);

/* `duration` is for the phase 'X'. */
void chrome_original(struct buffer *out, const struct chrome_track *track, int64_t time, int64_t duration,
                     const struct event *event, const struct event_arguments *arguments);

/* `details` may be nullptr. */
void chrome_begin(struct buffer *out, const struct chrome_track *track, int64_t time, const struct symbol *symbol,
                  const struct event *details);
void chrome_end(struct buffer *out, const struct chrome_track *track, int64_t time, const struct event *details);
void chrome_instant(struct buffer *out, const struct chrome_track *track, int64_t time, const struct event *event);
void chrome_counter(struct buffer *out, const struct chrome_track *track, int64_t time, const struct event *event,
                    uint32_t thread);

/* A send or a receive, as a slice of no length. It holds one end of the arrow with that id, unless the id is 0. */
void chrome_message(struct buffer *out, const struct chrome_track *track, int64_t time, const struct event *event,
                    uint64_t arrow);
