/* The checkpoints that are kept for each stream, spaced by what they cost. Thread-safe. */
#pragma once

#include "index/index.h"
#include "io/producer.h"

constexpr size_t WIDEST_GAP = 8 * MIB; /* data that compresses very well still gets checkpoints, in memory */

struct checkpoint_store; /* of all streams */
struct checkpoints; /* of one stream. The store sets the stream's pointer to it, which is nullptr while there are none
                     */

/* Past `limit` bytes, checkpoints are thinned to twice their distance. `index` may be nullptr. */
struct checkpoint_store *checkpoint_store_new(size_t limit, struct index *index);
void checkpoint_store_free(struct checkpoint_store *store);
size_t checkpoint_store_size(const struct checkpoint_store *store);

/* The offsets of the last checkpoint up to `offset`, or 0; and of the first from there on, or UINT64_MAX. */
uint64_t checkpoints_up_to(struct checkpoint_store *store, struct checkpoints **kept, uint64_t offset);
uint64_t checkpoints_from(struct checkpoint_store *store, struct checkpoints **kept, uint64_t offset);

/* The offset of the last one that has no state, or 0. */
uint64_t checkpoints_last_stateless(struct checkpoint_store *store, struct checkpoints **kept);

/* Keeps one that has no state, unless another is near. False if it is not kept. */
bool checkpoints_offer(struct checkpoint_store *store, struct checkpoints **kept, const struct checkpoint *stateless);

/* Keeps what is due of a producer that has got to `offset`. False if nothing is. */
bool checkpoints_take(struct checkpoint_store *store, struct checkpoints **kept, struct producer *producer,
                      uint64_t offset);

/* Fills `copy` with the last checkpoint up to `offset`, or zeroes it. If the index turns out to be damaged, it fails
 * with EIO, and the stream has none from then on. */
[[nodiscard]] int checkpoints_get(struct checkpoint_store *store, struct checkpoints **kept, uint64_t offset,
                                  struct checkpoint *copy, struct error *err);

/* For the index: a table, and the states that it refers to, evenly over `size` bytes of output, in `allowance` bytes.
 */
void checkpoints_pack(struct checkpoint_store *store, struct checkpoints **kept, uint64_t size, uint64_t allowance,
                      struct buffer *table, struct buffer *states);

/* The states stay in the index, from `states_at` on, until they are needed. */
void checkpoints_unpack(struct checkpoint_store *store, struct checkpoints **kept, struct unpacker table,
                        uint64_t states_at);
bool checkpoints_are_sound(struct checkpoint_store *store, struct unpacker table, uint64_t states_at);
