/* Operations on the members of a JSON object as a `struct event_arguments` has them: valid, with no white space, and
 * with a comma before every one. Keys are compared as they are written. */
#pragma once

#include "base/buffer.h"
#include "table/symbols.h"

bool json_members_contain_key(struct json_text members, struct json_text key);

/* Appends `members` and then `overrides`, whose value is the only one kept for a key that both have. */
void json_members_merge(struct buffer *out, struct json_text members, struct json_text overrides);
