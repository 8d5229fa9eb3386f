/* Which functions count as the same across ranks, steps and runs, and which of them only wait. */
#pragma once

#include "event/activity.h"

/* Appends the name without the digits of addresses and step numbers: "Step#7 at 0x7f3a" is "Step# at 0x", and
 * "iteration 7" is "iteration ". A name that --step-pattern matches loses each number that ends a word. */
void append_function_name(struct buffer *out, const struct symbol *symbol);

/* Of that text. */
uint64_t hash_function_name(const struct symbol *symbol);

/* Whether time in that function and activity can be the effect of a delay elsewhere. A sleep is a delay of its own. */
bool is_waiting_activity(const struct symbol *symbol, enum activity activity);
