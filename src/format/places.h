/* Where the traces are, in and below the catalog's home. Takes time linear in the entries, and goes by names wherever
 * they tell enough. */
#pragma once

#include "base/id_map.h"
#include "source/catalog.h"

struct trace;

struct place {
    uint32_t folder;
    const char *run;  /* the name that sets it apart from others in its folder */
    const char *path; /* what --trace takes */
    bool is_spread;   /* its files are all further down, so it hides no other trace */
};

struct places {
    ARRAY(struct place) all; /* by path. A folder with a trace's own files hides the traces below it */
    bool is_guess;           /* there is one, and nothing says that its files are a trace */
    bool *is_taken;          /* during the search, by entry: a folder that is, or is below, that of a run */
    struct id_map seen;
    struct arena names;
};

/* Sets trace->places, in place of any earlier ones. */
[[nodiscard]] int places_find(struct trace *trace, struct error *err);
void places_free(struct places *places); /* takes nullptr */

/* For a format's hooks. A run may be added many times. */
[[nodiscard]] int places_add(struct places *places, uint32_t folder, const char *run, struct error *err);
[[nodiscard]] int places_add_spread(struct places *places, uint32_t folder, struct error *err);

/* If a trace is at that folder itself, drops the others. */
void places_prefer(struct places *places, uint32_t folder);

/* Appends the first few paths, with commas between. */
void places_append(const struct places *places, struct buffer *out);
