/* The processes and threads of a rank that is being imported. A zeroed one is empty. */
#pragma once

#include "base/error.h"
#include "event/event.h"

enum track_role : uint8_t {
    ROLE_BY_CATEGORY, /* of each event */
    ROLE_DEVICE,
    ROLE_DERIVED /* the profiler computed it from other tracks */
};

struct track {
    const char *pid, *tid; /* a process's own track has no tid */
    const char *name;      /* as the trace gives it, or nullptr */
    uint32_t process;      /* the id of that track */
    uint32_t thread;       /* ID_MISSING unless it has events */
    uint32_t worker;       /* as in a thread_description */
    uint32_t file_index;   /* of its latest slice */
    enum track_role role;
    bool is_gpu, has_slices;
};

struct tracks {
    ARRAY(struct track) all; /* by id */
    struct id_map ids;       /* by key */
    struct arena text;
    uint32_t thread_count;
};

/* Adds a thread of the track `process`, or a process if that is ID_MISSING. `key` is any number that
 * identifies it within the rank. `file` is for the message if there are too many. */
[[nodiscard]] int tracks_add(struct tracks *tracks, uint64_t key, const char *id_text, uint32_t process,
                             const char *file, uint32_t *id, struct error *err);

/* The first name of a track holds. */
[[nodiscard]] int tracks_set_name(struct tracks *tracks, uint32_t id, const char *name, struct error *err);

/* Appends a table for the two functions below. It must start at a multiple of 4 bytes. */
void tracks_serialize(const struct tracks *tracks, struct buffer *table);
void tracks_free(struct tracks *tracks);

/* The thread of a track, or ID_MISSING. */
static inline uint32_t track_table_get_thread(const void *table, uint32_t id)
{
    return ((const uint32_t *)table)[2 + id];
}

/* Leaves `description` as it is if there is no such thread. */
void track_table_describe(const void *table, uint32_t thread, struct thread_description *description);
