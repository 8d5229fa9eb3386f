#include "view/internal.h"
#include "view/lines/line.h"

#include <stdio.h>

static int identify_timeline(struct recipe *recipe, uint32_t item, struct index_key *key, struct error *err)
{
    (void)item;
    return views_key(CONTAINER_OF(recipe, struct views, merged.timeline_recipe), "timeline.tsv", key, err);
}

static int open_timeline(struct recipe *recipe, uint32_t item, const struct checkpoint *from,
                         struct producer **producer, struct error *err)
{
    (void)item;
    struct views *views = CONTAINER_OF(recipe, struct views, merged.timeline_recipe);
    int rc = views_prepare(views, err);
    return rc != 0 ? rc : timeline_open(views, from, producer, err);
}

/* It has the lines of text/ under one header. Only a merge can tell how many come before a rank's damage. */
static int find_timeline_size(struct recipe *recipe, uint32_t item, uint64_t *size, struct error *err)
{
    (void)item;
    struct views *views = CONTAINER_OF(recipe, struct views, merged.timeline_recipe);
    int rc = views_select(views, err);
    if (rc != 0 || (rc = timeline_check_memory(views, err)) != 0)
        return rc;
    size_t count = trace_filter_count_files(&views->filter);
    rc = streams_measure(views->merged.texts.all, count, size, err);
    *size = *size + strlen(LINE_HEADER) - count * strlen(LINE_HEADER);
    return rc;
}

static int list_json_pieces(struct chain *chain, struct stream **links, size_t *count, struct error *err)
{
    struct views *views = CONTAINER_OF(chain, struct views, merged.json);
    int rc = rank_streams_list(&views->merged.json_pieces, err);
    *links = views->merged.json_pieces.all;
    *count = MAX(trace_filter_count_files(&views->filter), 1);
    return rc;
}

void merged_init(struct merged *merged, struct views *views)
{
    struct stream_pool *pool = views->trace->pool;
    bool saved = views_are_saved(views);
    rank_streams_init(&merged->texts, views, "text", text_open);
    merged->timeline_recipe = (struct recipe){.pool = pool,
                                              .open = open_timeline,
                                              .identify = saved ? identify_timeline : nullptr,
                                              .find_size = find_timeline_size,
                                              .one_at_a_time = true};
    stream_init(&merged->timeline, &merged->timeline_recipe, 0);
    rank_streams_init(&merged->json_pieces, views, "json", chrome_open);
    chain_init(&merged->json, list_json_pieces);
}

void merged_free(struct merged *merged)
{
    rank_streams_free(&merged->texts);
    rank_streams_free(&merged->json_pieces);
    chain_free(&merged->json);
    arrows_free(&merged->arrows);
}

int views_select(struct views *views, struct error *err)
{
    return rank_streams_list(&views->merged.texts, err);
}

struct blob *views_text(struct views *views, size_t position)
{
    return &views->merged.texts.all[position].blob;
}

size_t views_find(const struct views *views, const char *name, const char *extension)
{
    size_t length = strlen(name) - MIN(strlen(name), strlen(extension));
    if (trace_filter_count_files(&views->filter) == 0 || strcmp(name + length, extension) != 0)
        return SIZE_MAX;
    const struct ranks *ranks = trace_recorded_ranks(views->trace);
    char native[2 * NAME_MAX];
    snprintf(native, sizeof native, "%.*s%s", (int)length, name,
             ranks->all.items[0].name + ranks->all.items[0].label_length);
    const struct rank *rank = ranks_find(ranks, native);
    return rank != nullptr ? trace_filter_find_file(&views->filter, rank) : SIZE_MAX;
}
