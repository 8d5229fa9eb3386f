/* The names that records refer to, each kept once. They live as long as the table. Thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"
#include "base/id_map.h"

#include <pthread.h>
#include <regex.h>

/* As within a JSON string; has no NUL. */
struct json_text {
    const char *text;
    size_t length;
};

struct symbol {
    struct json_text json_name, json_category;
    const char *name, *category;          /* as the trace has them; "" if there is none */
    const char *escaped_name;             /* for the middle of a field; has no NUL */
    const char *columns;                  /* both as a table's fields, with a tab between them */
    uint32_t name_length, columns_length; /* of those two */
    uint32_t id;                          /* never 0. It differs from run to run, so never order by it */
    bool matches_communication_pattern, matches_step_pattern;
    _Atomic uint8_t host_call; /* cached by classify_host_call(); 0 at first */
    _Atomic uint8_t pattern;   /* cached by classify_collective(); 0 at first */
    _Atomic uint8_t role;      /* cached by classify_activity(); 0 at first */
};

/* A node in the tree of sampled call stacks. */
struct frame {
    const struct frame *parent;
    const struct symbol *symbol;
    uint32_t depth;       /* from 1 */
    uint32_t number;      /* unique among frames */
    uint64_t path_length; /* of the escaped names from the root on, with a byte between each two */
};

struct symbols {
    pthread_mutex_t lock;
    struct arena arena;
    const struct symbol **by_id[32]; /* array N has the ids from 2^N on, and never moves */
    uint32_t count;
    struct id_map by_text;
    struct id_map lone_frames; /* from a symbol's id to an index in `frames` */
    ARRAY(const struct frame *) frames;
    uint32_t frame_count;
    regex_t communication_pattern, step_pattern;
    bool has_communication_pattern, has_step_pattern;
};

void symbols_init(struct symbols *symbols);
void symbols_free(struct symbols *symbols);

/* Of --comm-pattern; call it before any name is added. False unless `pattern` is an extended regular expression. */
[[nodiscard]] bool symbols_set_communication_pattern(struct symbols *symbols, const char *pattern);

/* The same for --step-pattern, which is case-sensitive. */
[[nodiscard]] bool symbols_set_step_pattern(struct symbols *symbols, const char *pattern);

/* Takes no lock. nullptr for id 0. */
static inline const struct symbol *symbols_get(const struct symbols *symbols, uint32_t id)
{
    int array_index = 31 - __builtin_clz(id | 1);
    return id != 0 ? symbols->by_id[array_index][id - (UINT32_C(1) << array_index)] : nullptr;
}

/* Each gives nullptr when out of memory. */
const struct symbol *symbols_intern(struct symbols *symbols, const char *name, const char *category);
const struct symbol *symbols_intern_text(struct symbols *symbols, const char *name, size_t length,
                                         const char *category);
const struct symbol *symbols_for_id(struct symbols *symbols, const char *kind, int64_t id); /* as "function 311" */
const struct frame *symbols_add_frame(struct symbols *symbols, const struct frame *parent, const struct symbol *symbol);
const struct frame *symbols_lone_frame(struct symbols *symbols, const struct symbol *symbol); /* one for each symbol */

/* By name, which is what another process knows it by. `symbol` may be nullptr. With nullptr for `symbols`, unpacking
 * passes it over and gives nullptr. False when out of memory. */
void symbol_pack(struct buffer *out, const struct symbol *symbol);
bool symbols_unpack(struct symbols *symbols, struct unpacker *from, const struct symbol **symbol);

/* By name, then category. */
int symbols_compare(const struct symbol *a, const struct symbol *b);
int symbols_compare_ids(const struct symbols *symbols, uint32_t a, uint32_t b); /* 0 comes first */
