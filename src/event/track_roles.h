/* What the names of a rank's processes say about their tracks. A name may follow its events, so this is applied once
 * all files are parsed. */
#pragma once

#include "event/event_row.h"
#include "event/tracks.h"

/* Sets each track's `role`, and its `worker` if the processes name several ranks. */
void tracks_assign_roles(struct tracks *tracks);

/* For a row on a track whose role is not ROLE_BY_CATEGORY. */
void apply_track_role(enum track_role role, const struct symbols *symbols, struct event_row *row);
