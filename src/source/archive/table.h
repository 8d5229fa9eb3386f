/* What the headers of an archive say, in their order, and how that is kept in the index. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "table/result_cache.h"

enum member_kind {
    MEMBER_PLAIN, /* a file of a tar */
    MEMBER_STORED,
    MEMBER_DEFLATED,
    MEMBER_REFUSED, /* a file that cannot be read */
    MEMBER_FOLDER,
    MEMBER_HARD_LINK,
    MEMBER_SYMBOLIC_LINK,
    MEMBER_SPECIAL,
};

struct member {
    const char *path;
    const char *text;       /* a link's target, or why a file is refused */
    uint64_t start, length; /* in the archive, once that is decompressed. In a zip, from its header to the next */
    uint64_t size;          /* of the file; UINT64_MAX if a zip is cut inside it */
    int64_t modified;
    enum member_kind kind;
};

/* A zeroed one is empty. */
struct member_table {
    ARRAY(struct member) members;
    struct arena text;
    bool is_compressed;
    bool checks_frames; /* of its codec; not kept in the index */
    uint64_t size;      /* how much of the archive can be read */
    uint64_t sound;     /* how much of that no failed checksum puts in doubt */
    const char *damage; /* or nullptr */
};

/* Copies the texts. */
[[nodiscard]] int member_table_add(struct member_table *table, struct member member, struct error *err);

/* Only the first is kept. */
[[nodiscard]] int member_table_note_damage(struct member_table *table, const char *message, struct error *err);

void member_table_free(struct member_table *table);

/* Both take a nullptr cache. `stamp` is the archive's. */
void member_table_keep(const struct member_table *table, struct result_cache *results, uint64_t stamp);
bool member_table_recall(struct member_table *table, struct result_cache *results, uint64_t stamp);
