/* text/LABEL.tsv */
#include "view/internal.h"
#include "view/lines/line.h"

#include <stdlib.h>

struct text {
    struct producer producer;
    struct event_iterator iterator;
    struct line_prefix prefix;
    bool has_header;
};

static struct text *text_of(const struct producer *producer)
{
    return CONTAINER_OF(producer, struct text, producer);
}

static int text_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct text *text = text_of(producer);
    size_t full = out->length + want;
    buffer_room(out, want + KIB);
    buffer_append_string(out, text->has_header ? "" : LINE_HEADER);
    text->has_header = true;
    struct event event;
    int rc = 0;
    while (out->length < full && !out->failed && (rc = event_iterator_next_shown(&text->iterator, &event, err)) == 0 &&
           !text->iterator.ended)
        line_append(out, &text->iterator, &event, &text->prefix);
    producer->ended = text->iterator.ended;
    return rc;
}

static void text_save(struct producer *producer, struct checkpoint *checkpoint)
{
    event_iterator_save(&text_of(producer)->iterator, &checkpoint->state);
}

static size_t text_footprint(const struct producer *producer)
{
    return sizeof(struct text) + event_iterator_get_footprint(&text_of(producer)->iterator);
}

static void text_close(struct producer *producer)
{
    event_iterator_close(&text_of(producer)->iterator);
    free(text_of(producer));
}

int text_open(struct views *views, size_t position, const struct checkpoint *from, struct producer **producer,
              struct error *err)
{
    static const struct producer_type type = {
        .produce = text_produce, .close = text_close, .footprint = text_footprint, .save = text_save};
    struct text *text = malloc(sizeof *text);
    if (text == nullptr)
        return error_no_memory(err);
    *text = (struct text){.producer = {.type = &type, .checkpoint_size = VIEW_CHECKPOINT_SIZE},
                          .has_header = from != nullptr};
    struct unpacker saved = checkpoint_unpacker(from);
    const struct rank *rank = trace_filter_get_file(&views->filter, position);
    int rc = from != nullptr
                 ? event_iterator_open(&text->iterator, &views->filter, rank, &saved, EVENT_READ_SIZE, err)
                 : analysis_open_iterator(&views->analysis, &text->iterator, rank, false, EVENT_READ_SIZE, err);
    return producer_finish_open(&text->producer, rc, producer);
}
