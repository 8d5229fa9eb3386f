/* Which rank and thread each location is, and whom a communicator's ranks stand for. */
#include "format/otf2/chunks.h"
#include "format/otf2/otf2.h"

#include <stdlib.h>

struct seat {
    struct otf2_definition *location;
    uint32_t process;
    bool is_main; /* it is in MPI's group of locations */
};

static uint32_t process_of(const struct otf2_definitions *definitions, const struct otf2_definition *location)
{
    const struct otf2_definition *group = otf2_find(definitions, OTF2_PROCESS, location->link);
    bool was_made = group != nullptr && group->type == OTF2_ACCELERATOR && group->link != OTF2_UNDEFINED;
    return was_made ? group->link : location->link;
}

static int compare_by_process(const void *a, const void *b)
{
    const struct seat *first = a, *second = b;
    int order = compare_unsigned(first->process, second->process);
    return order != 0 ? order : compare_unsigned(first->location->rank, second->location->rank);
}

static int compare_by_rank(const void *a, const void *b)
{
    const struct seat *first = a, *second = b;
    int order = compare_unsigned(first->location->rank, second->location->rank);
    order = order != 0 ? order : second->is_main - first->is_main;
    order = order != 0 ? order : compare_unsigned(first->location->type, second->location->type);
    return order != 0 ? order : compare_unsigned(first->location->id, second->location->id);
}

int otf2_number_locations(struct otf2_definitions *definitions, struct error *err)
{
    const struct otf2_definition *world = &definitions->worlds[OTF2_MPI];
    struct otf2_definition *locations = definitions->tables[OTF2_LOCATION].all.items;
    size_t count = definitions->tables[OTF2_LOCATION].all.count;
    struct seat *seats = calloc(count + 1, sizeof *seats);
    if (seats == nullptr)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        seats[i] = (struct seat){&locations[i], .process = process_of(definitions, &locations[i])};
        locations[i].rank = OTF2_UNDEFINED;
    }
    for (uint32_t rank = world->member_count; rank-- > 0;) {
        struct otf2_definition *location = otf2_find(definitions, OTF2_LOCATION, world->members[rank]);
        if (location != nullptr) {
            location->rank = rank;
            seats[location - locations].is_main = true;
        }
    }
    array_sort_items(seats, count, sizeof *seats, compare_by_process);
    for (uint32_t i = 0, next_rank = world->member_count; i < count; i++)
        if (!seats[i].is_main)
            seats[i].location->rank =
                i > 0 && seats[i - 1].process == seats[i].process ? seats[i - 1].location->rank : next_rank++;
    array_sort_items(seats, count, sizeof *seats, compare_by_rank);
    for (size_t i = 0; i < count; i++) {
        const struct otf2_definition *before = i > 0 ? seats[i - 1].location : nullptr;
        seats[i].location->thread =
            before != nullptr && before->rank == seats[i].location->rank ? before->thread + 1 : 0;
    }
    free(seats);
    return 0;
}

static int64_t rank_at(const struct otf2_definitions *definitions, const struct otf2_definition *group,
                       uint64_t position)
{
    const struct otf2_definition *world = &definitions->worlds[group->paradigm];
    const struct otf2_definition *location =
        position < world->member_count ? otf2_find(definitions, OTF2_LOCATION, world->members[position]) : nullptr;
    return location != nullptr ? (int64_t)location->rank : ABSENT;
}

static bool holds(const struct otf2_definitions *definitions, const struct otf2_definition *group, uint32_t rank)
{
    for (uint32_t i = 0; group != nullptr && i < group->member_count; i++)
        if (rank_at(definitions, group, group->members[i]) == rank)
            return true;
    return group != nullptr && group->type == OTF2_OF_SELF;
}

int64_t otf2_world_rank(const struct otf2_definitions *definitions, struct otf2_viewpoint *viewpoint, uint32_t comm,
                        uint32_t peer)
{
    enum {
        SELF_BELOW_UNDEFINED = 1
    };
    const struct otf2_definition *found = otf2_find(definitions, OTF2_COMM, comm);
    if (found == nullptr || peer == OTF2_UNDEFINED)
        return ABSENT;
    const struct otf2_definition *group = otf2_find(definitions, OTF2_GROUP, found->link);
    if (found->other != OTF2_UNDEFINED) {
        if (peer == OTF2_UNDEFINED - SELF_BELOW_UNDEFINED)
            return viewpoint->rank;
        if (viewpoint->inter_comm != found)
            viewpoint->remote_group =
                holds(definitions, group, viewpoint->rank) ? otf2_find(definitions, OTF2_GROUP, found->other) : group;
        viewpoint->inter_comm = found;
        group = viewpoint->remote_group;
    }
    if (group == nullptr)
        return ABSENT;
    if (group->type == OTF2_OF_SELF)
        return viewpoint->rank;
    if (group->type == OTF2_OF_LOCATIONS || group->has_global_members)
        return rank_at(definitions, group, peer);
    return group->type == OTF2_OF_POSITIONS && peer < group->member_count
               ? rank_at(definitions, group, group->members[peer])
               : ABSENT;
}
