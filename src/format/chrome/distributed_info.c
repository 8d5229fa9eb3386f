#include "format/chrome/distributed_info.h"

#include "base/text.h"

constexpr int64_t MAX_RANK = INT32_MAX;

/* Removes the list's next number, and gives it. ABSENT at the end. */
static int64_t take_rank(struct json_span *list, bool *has_passed_ellipsis)
{
    for (; list->length > 0 && !text_is_digit(list->start[0]); list->start++, list->length--)
        *has_passed_ellipsis |= list->start[0] == '.';
    int64_t rank = list->length > 0 ? 0 : ABSENT;
    for (; list->length > 0 && text_is_digit(list->start[0]); list->start++, list->length--)
        rank = MIN(rank * 10 + (list->start[0] - '0'), MAX_RANK);
    return rank;
}

uint64_t rank_list_hash(struct json_span list)
{
    uint64_t hash = 0;
    bool is_abbreviated = false;
    for (int64_t rank; (rank = take_rank(&list, &is_abbreviated)) != ABSENT;)
        hash = ((hash ^ hash >> 29) + (uint64_t)rank + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

int64_t rank_list_get(struct json_span list, int64_t index, int64_t group_size)
{
    bool is_abbreviated = false;
    int64_t first = ABSENT, stride = 0, rank;
    for (int64_t position = 0; (rank = take_rank(&list, &is_abbreviated)) != ABSENT && !is_abbreviated; position++) {
        if (position == index)
            return rank;
        first = position == 0 ? rank : first;
        stride = position == 1 ? rank - first : stride;
    }
    bool is_arithmetic = rank != ABSENT && stride > 0 && group_size > 0 && group_size <= MAX_RANK &&
                         rank == first + stride * (group_size - 1);
    return is_arithmetic && index >= 0 && index < group_size ? first + stride * index : ABSENT;
}

/* Identifies a group's members. PyTorch leaves `ranks` empty for a group of all ranks. */
static uint64_t hash_group(struct json_span group, uint64_t world_size)
{
    uint64_t hash = 0;
    int64_t size = 0;
    for (struct json_members members = json_members_of(group); json_next_member(&members);) {
        if (JSON_IS(members.key, "ranks"))
            hash = rank_list_hash(members.value);
        else if (JSON_IS(members.key, "pg_size") && !json_to_integer(members.value, 0, &size))
            size = 0;
    }
    return size > 0 && (uint64_t)size == world_size ? 0 : hash;
}

/* 0 if that is not known. */
static uint64_t count_groups(struct json_span array, uint64_t world_size)
{
    if (array.length == 0 || array.is_string || array.start[0] != '[')
        return 0;
    struct id_map hashes = {};
    struct json_lexer lexer = {.end = array.start + array.length};
    struct json_span group;
    bool is_complete = true;
    for (const char *at = array.start + 1; is_complete && (at = json_skip_commas(at)) < lexer.end && *at == '{';)
        is_complete = (at = json_read_value(&lexer, at, &group)) != nullptr &&
                      id_map_put(&hashes, hash_group(group, world_size), 0);
    uint64_t count = is_complete ? hashes.count : 0;
    id_map_free(&hashes);
    return count;
}

void distributed_info_parse(struct json_span object, struct job_description *job)
{
    struct json_span groups = {};
    int64_t size;
    for (struct json_members members = json_members_of(object); json_next_member(&members);) {
        if (JSON_IS(members.key, "pg_config"))
            groups = members.value;
        else if (JSON_IS(members.key, "world_size") && json_to_integer(members.value, 0, &size) && size > 0 &&
                 size <= MAX_RANK)
            job->world_size = (uint64_t)size;
    }
    job->group_count = count_groups(groups, job->world_size);
}
