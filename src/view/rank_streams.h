/* A stream for each selected rank. Private to the views. */
#pragma once

#include "view/views.h"

/* The analysis has been prepared. `position` is among the selected ranks. */
typedef int rank_stream_opener(struct views *views, size_t position, const struct checkpoint *from,
                               struct producer **producer, struct error *err);

struct rank_streams {
    struct recipe recipe;
    struct views *views;
    const char *name; /* tells them from other such streams in the index */
    rank_stream_opener *open;
    struct once listed;
    struct stream *all; /* once they are listed. If no rank is selected there is still one */
};

void rank_streams_init(struct rank_streams *streams, struct views *views, const char *name, rank_stream_opener *open);
void rank_streams_free(struct rank_streams *streams);

/* Selects the ranks, and starts no stream. Thread-safe. */
[[nodiscard]] int rank_streams_list(struct rank_streams *streams, struct error *err);
