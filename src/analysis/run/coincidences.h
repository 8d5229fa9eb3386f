/* Clock offsets where the trace does not say whom a call waited for. A long wait ends when some peer acts, so against
 * that peer's actions the ends of such waits show one constant difference. Times are corrected. One thread at a time.
 */
#pragma once

#include "analysis/run/clocks.h"
#include "table/external_sorter.h"

constexpr size_t MAX_STREAM_WAITS = 16;
constexpr size_t NEARBY_ACTION_COUNT = 16;

struct coincidences {
    struct clocks *clocks; /* which are solved */
    struct external_sorter differences;
    uint8_t *wait_counts; /* by worker: of its sampled waits */
};

struct sampled_wait {
    int64_t end;
    uint32_t worker;
    uint8_t index; /* among the worker's sampled waits */
};

struct peer_action {
    int64_t time;
    uint32_t worker;
};

/* One worker's waits and its peers' actions, in the order of time. Zeroed but for `coincidences`, it is empty. */
struct coincidence_stream {
    struct coincidences *coincidences;
    struct sampled_wait waits[MAX_STREAM_WAITS];
    size_t later_counts[MAX_STREAM_WAITS]; /* of the actions since each wait's end */
    size_t wait_count, first_open_wait;
    struct peer_action recent_actions[NEARBY_ACTION_COUNT];
    size_t action_count;
};

/* False when out of memory. Free it either way. */
[[nodiscard]] bool coincidences_init(struct coincidences *coincidences, struct clocks *clocks);
void coincidences_free(struct coincidences *coincidences);

/* Fills *wait, unless the call is too short to have waited or the worker has enough samples. */
bool coincidences_sample_wait(struct coincidences *coincidences, uint32_t worker, int64_t start, int64_t end,
                              struct sampled_wait *wait);

/* Before any sample of the worker: it gets none. */
void coincidences_exclude_worker(struct coincidences *coincidences, uint32_t worker);

/* An action that may have ended the wait. */
[[nodiscard]] int coincidences_add(struct coincidences *coincidences, const struct sampled_wait *wait,
                                   struct peer_action action, struct error *err);

/* The stream pairs each sampled wait with the actions before and after its end. */
void coincidence_stream_add_wait(struct coincidence_stream *stream, uint32_t worker, int64_t start, int64_t end);
[[nodiscard]] int coincidence_stream_add_action(struct coincidence_stream *stream, struct peer_action action,
                                                struct error *err);
[[nodiscard]] int coincidence_stream_finish(struct coincidence_stream *stream, struct error *err);

/* Adds estimates to the clocks. Call once. */
[[nodiscard]] int coincidences_estimate_offsets(struct coincidences *coincidences, struct error *err);
