#include "view/internal.h"

#include <stdlib.h>

static int identify(struct recipe *recipe, uint32_t position, struct index_key *key, struct error *err)
{
    struct rank_streams *streams = CONTAINER_OF(recipe, struct rank_streams, recipe);
    struct views *views = streams->views;
    struct stamp own = {0};
    int rc = views_key(views, streams->name, key, err);
    if (rc == 0 && position < trace_filter_count_files(&views->filter))
        rc = trace_rank_stamp(views->trace, trace_filter_get_file(&views->filter, position), &own, err);
    key->name = index_name(INDEX_DERIVED, streams->name, position);
    key->allowance = own.size / VIEW_INDEX_SHARE;
    return rc;
}

static int open_stream(struct recipe *recipe, uint32_t position, const struct checkpoint *from,
                       struct producer **producer, struct error *err)
{
    struct rank_streams *streams = CONTAINER_OF(recipe, struct rank_streams, recipe);
    int rc = views_prepare(streams->views, err);
    return rc != 0 ? rc : streams->open(streams->views, position, from, producer, err);
}

void rank_streams_init(struct rank_streams *streams, struct views *views, const char *name, rank_stream_opener *open)
{
    *streams = (struct rank_streams){.recipe = {.pool = views->trace->pool,
                                                .open = open_stream,
                                                .identify = views_are_saved(views) ? identify : nullptr},
                                     .views = views,
                                     .name = name,
                                     .open = open};
}

void rank_streams_free(struct rank_streams *streams)
{
    free(streams->all);
}

static int list(void *context, struct error *err)
{
    struct rank_streams *streams = context;
    int rc = trace_filter_select(&streams->views->filter, err);
    if (rc != 0)
        return rc;
    size_t count = MAX(trace_filter_count_files(&streams->views->filter), 1);
    if ((streams->all = calloc(count, sizeof *streams->all)) == nullptr)
        return error_no_memory(err);
    for (uint32_t position = 0; position < count; position++)
        stream_init(&streams->all[position], &streams->recipe, position);
    return 0;
}

int rank_streams_list(struct rank_streams *streams, struct error *err)
{
    return once_run(&streams->listed, list, streams, err);
}
