/* One rank's lines, as the source of a feed. */
#include "view/internal.h"
#include "view/timeline/merge_input.h"

#include <stdlib.h>

struct rank_lines {
    struct line_source source;
    struct event_iterator iterator;
    struct line_prefix prefix;
};

static struct rank_lines *rank_lines_of(const struct line_source *source)
{
    return CONTAINER_OF(source, struct rank_lines, source);
}

static int rank_lines_fill(struct line_source *source, struct buffer *lines, size_t size, struct error *err)
{
    struct rank_lines *rank = rank_lines_of(source);
    struct event event;
    int rc = 0;
    while (lines->length < size && !lines->failed &&
           (rc = event_iterator_next_shown(&rank->iterator, &event, err)) == 0 && !rank->iterator.ended) {
        struct line_head head = {.time = MIN(event.time, MERGE_END_TIME - 1)};
        size_t start = lines->length;
        buffer_append(lines, &head, sizeof head);
        line_append(lines, &rank->iterator, &event, &rank->prefix);
        head.length = lines->length - start - sizeof head;
        if (!lines->failed)
            memcpy(lines->data + start, &head, sizeof head);
    }
    source->ended = rank->iterator.ended;
    return rc;
}

static void rank_lines_save(const struct line_source *source, struct buffer *out)
{
    event_iterator_save(&rank_lines_of(source)->iterator, out);
}

static void rank_lines_close(struct line_source *source)
{
    event_iterator_close(&rank_lines_of(source)->iterator);
    free(rank_lines_of(source));
}

int rank_lines_open(struct views *views, const struct rank *rank, struct unpacker *saved, size_t size,
                    struct line_source **source, struct error *err)
{
    static const struct line_source_type type = {rank_lines_fill, rank_lines_save, rank_lines_close};
    struct rank_lines *lines = calloc(1, sizeof *lines);
    if (lines == nullptr)
        return error_no_memory(err);
    lines->source.type = &type;
    *source = &lines->source;
    return saved != nullptr ? event_iterator_open(&lines->iterator, &views->filter, rank, saved, size, err)
                            : analysis_open_iterator(&views->analysis, &lines->iterator, rank, false, size, err);
}
