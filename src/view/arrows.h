/* Which messages get an arrow in the JSON: those whose send and receive are both in it. */
#pragma once

#include "base/error.h"
#include "base/id_map.h"

struct event;
struct views;

/* What one rank has to know of the others. A zeroed one is empty. */
struct arrows {
    struct id_map ranks; /* those selected */
    /* For each end of a channel, the numbers of its first and last message within the window. */
    struct id_map first, last;
    bool knows_window; /* false if there is none, or it holds too many channels */
};

/* With a window, the first call reads the selected ranks up to its end. Thread-safe. */
[[nodiscard]] int arrows_prepare(struct views *views, struct error *err);
void arrows_free(struct arrows *arrows);

/* For a shown event of an iterator that matches: the id that both ends of its arrow share, or 0 for no arrow. */
uint64_t arrows_identify(const struct arrows *arrows, const struct event *event);
