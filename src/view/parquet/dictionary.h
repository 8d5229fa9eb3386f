/* The distinct strings of one column in one row group, in the order of their first use. A zeroed one is empty. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/id_map.h"

struct dictionary {
    struct buffer page;      /* the entries as valid UTF-8, in the PLAIN encoding; it fails when out of memory */
    ARRAY(uint32_t) offsets; /* of the entries in `page` */
    struct id_map by_hash;
    struct cached_string {
        const char *text;
        uint32_t index;
    } by_address[256];
};

/* Replaces each cell, the address of a string that outlives the dictionary, with the string's index. */
void dictionary_assign_indexes(struct dictionary *dictionary, int64_t *cells, size_t count);

/* The least and the greatest entry of a dictionary that has some. */
void dictionary_find_bounds(const struct dictionary *dictionary, struct unpacker *minimum, struct unpacker *maximum);

/* Bytes of memory. It depends only on the entries. */
size_t dictionary_get_size(const struct dictionary *dictionary);

/* Leaves it empty. */
void dictionary_free(struct dictionary *dictionary);
