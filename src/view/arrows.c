#include "view/arrows.h"

#include "analysis/rank/event_iterator.h"
#include "view/internal.h"

#include <xxhash.h>

/* This bounds the memory for programs that give every message its own tag. */
enum {
    MOST_ENDS_IN_WINDOW = 1 << 19
};

struct search {
    struct views *views;
    pthread_mutex_t lock;
};

static bool note_shown(struct arrows *arrows, uint64_t end, uint32_t number)
{
    if (arrows->last.count > MOST_ENDS_IN_WINDOW)
        return true;
    return id_map_put(&arrows->first, end, MIN(id_map_get(&arrows->first, end), number)) &&
           id_map_put(&arrows->last, end, number);
}

static inline int search_step(void *context, const struct event *event, struct error *err)
{
    struct search *search = context;
    if (event->message_number == 0 || !event->is_shown)
        return 0;
    pthread_mutex_lock(&search->lock);
    bool noted = note_shown(&search->views->merged.arrows, get_channel_end(event), event->message_number);
    pthread_mutex_unlock(&search->lock);
    return noted ? 0 : error_no_memory(err);
}

static int search_rank(void *context, size_t position, struct error *err)
{
    struct views *views = ((struct search *)context)->views;
    int rc = analysis_visit_events(&views->analysis, trace_filter_get_file(&views->filter, position), true, search_step,
                                   context, err);
    /* The JSON fails when it gets to the damage, and no sooner. */
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static int prepare(void *context, struct error *err)
{
    struct views *views = context;
    struct arrows *arrows = &views->merged.arrows;
    for (size_t position = 0; position < trace_filter_count_files(&views->filter); position++)
        if (!id_map_put(&arrows->ranks, trace_filter_get_file(&views->filter, position)->rank, 0))
            return error_no_memory(err);
    if (!trace_filter_has_window(&views->filter))
        return 0;
    struct search search = {.views = views, .lock = PTHREAD_MUTEX_INITIALIZER};
    int rc =
        workers_for_each(views->trace->workers, trace_filter_count_files(&views->filter), 0, search_rank, &search, err);
    arrows->knows_window = arrows->last.count <= MOST_ENDS_IN_WINDOW;
    return rc;
}

int arrows_prepare(struct views *views, struct error *err)
{
    return once_run(&views->merged.arrows_prepared, prepare, views, err);
}

void arrows_free(struct arrows *arrows)
{
    id_map_free(&arrows->ranks);
    id_map_free(&arrows->first);
    id_map_free(&arrows->last);
}

static bool shows_other_end(const struct arrows *arrows, const struct event *event, uint32_t number)
{
    if (event->peer == ABSENT || id_map_get(&arrows->ranks, (uint64_t)event->peer) == ID_MISSING)
        return false;
    uint64_t other = get_channel_end(event) ^ 1;
    /* ID_MISSING is above every number. */
    return !arrows->knows_window ||
           (number >= id_map_get(&arrows->first, other) && number <= id_map_get(&arrows->last, other));
}

uint64_t arrows_identify(const struct arrows *arrows, const struct event *event)
{
    uint32_t number = event->message_number;
    if (number == 0 || !shows_other_end(arrows, event, number))
        return 0;
    /* No more bits than a double holds exactly. */
    return (XXH3_64bits_withSeed(&number, sizeof number, event->channel) >> 12) + 1;
}
