/* The files that hold every record: text/ and merged/. Private to the views. */
#pragma once

#include "stream/chain.h"
#include "view/arrows.h"
#include "view/rank_streams.h"

struct merged {
    struct rank_streams texts, json_pieces;
    struct recipe timeline_recipe;
    struct stream timeline;
    struct chain json;
    struct once arrows_prepared;
    struct arrows arrows;
};

void merged_init(struct merged *merged, struct views *views);
void merged_free(struct merged *merged);

rank_stream_opener text_open, chrome_open;
[[nodiscard]] int timeline_check_memory(struct views *views,
                                        struct error *err); /* EFBIG if there are too many ranks to merge */
[[nodiscard]] int timeline_open(struct views *views, const struct checkpoint *from, struct producer **producer,
                                struct error *err);
