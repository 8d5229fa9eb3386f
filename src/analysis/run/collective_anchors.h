/* A blocking call's sequence is a count, so a member whose trace lacks both its start and its end has lost an unknown
 * number of calls. Time cannot pair rooted calls one by one, since they need not overlap; but it can find that number.
 */
#pragma once

#include "analysis/run/collective_groups.h"

/* Corrects groups->partial_counts for each such member, or else sets has_unanchored_member in its group. */
[[nodiscard]] int collective_groups_anchor_members(struct collective_groups *groups, struct error *err);
