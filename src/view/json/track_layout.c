#include "view/json/track_layout.h"

#include "event/event_row.h"

#include <stdlib.h>

constexpr size_t MAX_DEPTH = 250;       /* Perfetto drops slices from a depth of 255 on */
constexpr size_t SEARCHED_LANES = 32;   /* and one of the rest, so that the time stays linear */
constexpr uint64_t SORTED_LANES = 4096; /* of a track, which viewers show next to one another */

struct lane {
    uint32_t tid;
    ARRAY(int64_t) ends; /* of its open slices, the innermost last */
};

struct track_lanes {
    uint32_t pid;
    ARRAY(struct lane) lanes;
    size_t latest_lane; /* of the latest slice */
    int64_t latest_time;
    size_t probe_count;
};

void track_layout_init(struct track_layout *layout, size_t rank_index, size_t rank_count)
{
    /* Each rank has a range of pids and tids, which viewers hold in 32 bits and sort by. */
    uint32_t range = 1'000'000;
    while (range * (rank_count + 1) > INT32_MAX)
        range /= 10;
    *layout = (struct track_layout){.first_number = (uint32_t)rank_index * range + 1, .max_number_count = range};
}

/* An estimate, which takes no pass over the lanes. */
size_t track_layout_get_footprint(const struct track_layout *layout)
{
    return layout->threads.capacity * sizeof(struct track_lanes) +
           layout->number_count * (sizeof(struct lane) + 16 * sizeof(int64_t));
}

void track_layout_free(struct track_layout *layout)
{
    ARRAY_EACH(thread, &layout->threads) {
        ARRAY_EACH(lane, &thread->lanes)
            free(lane->ends.items);
        free(thread->lanes.items);
    }
    free(layout->threads.items);
    id_map_free(&layout->pids);
}

static inline bool can_nest(struct lane *lane, int64_t start, int64_t end)
{
    size_t depth = lane->ends.count;
    while (depth > 0 && lane->ends.items[depth - 1] <= start)
        depth--;
    lane->ends.count = depth;
    return depth == 0 || (depth < MAX_DEPTH && end <= lane->ends.items[depth - 1]);
}

static inline bool push_end(struct lane *lane, int64_t end)
{
    if (lane->ends.count < lane->ends.capacity)
        lane->ends.count++;
    else if (array_push(&lane->ends) == nullptr)
        return false;
    lane->ends.items[lane->ends.count - 1] = end;
    return true;
}

/* The index of a new lane if the slice nests in none. */
static inline size_t find_lane(struct track_lanes *thread, int64_t start, int64_t end)
{
    size_t count = thread->lanes.count;
    for (size_t index = 0; index < MIN(count, SEARCHED_LANES); index++)
        if (can_nest(&thread->lanes.items[index], start, end))
            return index;
    if (count <= SEARCHED_LANES)
        return count;
    size_t index = SEARCHED_LANES + ++thread->probe_count % (count - SEARCHED_LANES);
    return can_nest(&thread->lanes.items[index], start, end) ? index : count;
}

static int add_lane(struct track_layout *layout, const struct event_iterator *iterator, uint32_t thread_number,
                    struct buffer *out, struct error *err)
{
    struct thread_description description = event_iterator_describe_thread(iterator, thread_number);
    struct track_lanes *thread = &layout->threads.items[thread_number];
    struct chrome_track track;
    if ((thread->pid = id_map_get(&layout->pids, description.process)) == ID_MISSING) {
        thread->pid = layout->first_number + layout->number_count++;
        chrome_track_init(&track, thread->pid, thread->pid);
        chrome_name_process(out, &track, iterator->reader->rank, description.process_name);
    }
    if (layout->number_count >= layout->max_number_count)
        return error_set(err, EFBIG, "%s: more than the limit of %" PRIu32 " tracks for a rank of trace.json",
                         iterator->reader->name, layout->max_number_count);
    struct lane *lane = array_push(&thread->lanes);
    if (lane == nullptr || !id_map_put(&layout->pids, description.process, thread->pid))
        return error_no_memory(err);
    size_t index = thread->lanes.count - 1;
    lane->tid = layout->first_number + layout->number_count++;
    chrome_track_init(&track, thread->pid, lane->tid);
    chrome_name_lane(out, &track, thread_number * SORTED_LANES + MIN(index, SORTED_LANES - 1), description.name, index);
    return 0;
}

int track_layout_place(struct track_layout *layout, const struct event_iterator *iterator, const struct event *event,
                       int64_t end_time, struct buffer *out, struct chrome_track *track, struct error *err)
{
    while (layout->threads.count <= event->thread)
        if (array_push(&layout->threads) == nullptr)
            return error_no_memory(err);
    struct track_lanes *thread = &layout->threads.items[event->thread];
    bool is_slice = event->original.phase == 'X';
    if (is_slice) {
        thread->latest_lane = find_lane(thread, event->time, end_time);
        thread->latest_time = event->time;
    }
    /* A flow's end goes where its slice went. */
    bool follows_slice = phase_is_flow(event->original.phase) && event->time == thread->latest_time;
    size_t index = is_slice || follows_slice ? thread->latest_lane : 0;
    int rc = index == thread->lanes.count ? add_lane(layout, iterator, event->thread, out, err) : 0;
    if (rc != 0)
        return rc;
    struct lane *lane = &thread->lanes.items[index];
    if (track->thread != lane->tid)
        chrome_track_init(track, thread->pid, lane->tid);
    return !is_slice || push_end(lane, end_time) ? 0 : error_no_memory(err);
}

void track_layout_save(const struct track_layout *layout, struct buffer *out)
{
    buffer_pack_numbers(out, (uint64_t[]){layout->number_count, layout->threads.count}, 2);
    ARRAY_EACH(thread, &layout->threads) {
        uint64_t time = (uint64_t)thread->latest_time;
        buffer_pack_numbers(out, (uint64_t[]){thread->pid, thread->latest_lane, time, thread->probe_count}, 4);
        buffer_pack_number(out, thread->lanes.count);
        ARRAY_EACH(lane, &thread->lanes) {
            buffer_pack_numbers(out, (uint64_t[]){lane->tid, lane->ends.count}, 2);
            ARRAY_EACH(end, &lane->ends)
                buffer_pack_number(out, (uint64_t)*end);
        }
    }
}

/* False when out of memory. */
static bool restore_lanes(struct track_lanes *thread, struct unpacker *saved)
{
    thread->pid = (uint32_t)unpack_number(saved);
    thread->latest_lane = unpack_number(saved);
    thread->latest_time = (int64_t)unpack_number(saved);
    thread->probe_count = unpack_number(saved);
    for (uint64_t lane_count = unpack_number(saved); lane_count > 0 && !saved->failed; lane_count--) {
        struct lane *lane = array_push(&thread->lanes);
        if (lane == nullptr)
            return false;
        lane->tid = (uint32_t)unpack_number(saved);
        for (uint64_t depth = unpack_number(saved); depth > 0 && !saved->failed; depth--)
            if (!push_end(lane, (int64_t)unpack_number(saved)))
                return false;
    }
    saved->failed |= thread->latest_lane > thread->lanes.count;
    return true;
}

int track_layout_restore(struct track_layout *layout, const struct event_iterator *iterator, struct unpacker *saved,
                         struct error *err)
{
    layout->number_count = (uint32_t)unpack_number(saved);
    for (uint64_t index = 0, count = unpack_number(saved); index < count && !saved->failed; index++) {
        struct track_lanes *thread = array_push(&layout->threads);
        uint32_t process = event_iterator_describe_thread(iterator, (uint32_t)index).process;
        if (thread == nullptr || !restore_lanes(thread, saved) ||
            (thread->pid != 0 && !id_map_put(&layout->pids, process, thread->pid)))
            return error_no_memory(err);
    }
    return saved->failed ? error_set(err, EIO, "%s: a checkpoint does not fit the file", iterator->reader->name) : 0;
}
