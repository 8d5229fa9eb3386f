/* What PyTorch writes about the job and its process groups. */
#pragma once

#include "event/event.h"
#include "format/chrome/json.h"

/* Sets job->world_size and job->group_count from the value of `distributedInfo`, where it has them. */
void distributed_info_parse(struct json_span object, struct job_description *job);

/* Of a list such as "[0, 2, 4]", whatever its spacing. 0 if it is empty. */
uint64_t rank_list_hash(struct json_span list);

/* The list's member at `index`, or ABSENT. `group_size`, which may be ABSENT, is for a list that "..." abbreviates. */
int64_t rank_list_get(struct json_span list, int64_t index, int64_t group_size);
