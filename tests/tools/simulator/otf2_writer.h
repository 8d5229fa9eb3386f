/* Writes an MPI run through the OTF2 library, as Score-P or EZTrace records it. */
#pragma once

#include "../otf2_writing.h"
#include "capture.h"

static VECTOR(const char *) region_names;

static inline uint32_t get_region(const char *name)
{
    for (uint32_t i = 0; i < region_names.count; i++)
        if (strcmp(region_names.items[i], name) == 0)
            return i;
    return APPEND(region_names, name);
}

struct rank_writer {
    OTF2_EvtWriter *events;
    uint32_t rank;
    const struct slice *slices;
    VECTOR(uint32_t) requests; /* pending; a request's id is the index of the slice that posted it */
};

/* Messages are paired by order, which a late start of the capture shifts. Only distinct tags keep them decidable. */
static inline uint32_t get_tag(const struct slice *slice)
{
    return slice->communication.tag + (scenario.lost_edges == BOTH_EDGES ? 10 * slice->iteration : 0);
}

static inline void write_enter(struct rank_writer *writer, uint32_t index, uint64_t time)
{
    const struct slice *slice = &writer->slices[index];
    const struct communication *call = &slice->communication;
    uint32_t destination = get_member_index(call->group, call->destination);
    CHECK(OTF2_EvtWriter_Enter(writer->events, nullptr, time, get_region(slice->name)));
    if (call->operation == SEND || call->operation == SEND_RECEIVE)
        CHECK(OTF2_EvtWriter_MpiSend(writer->events, nullptr, time, destination, call->group, get_tag(slice),
                                     call->bytes));
    else if (call->operation == POST_SEND)
        CHECK(OTF2_EvtWriter_MpiIsend(writer->events, nullptr, time, destination, call->group, get_tag(slice),
                                      call->bytes, index));
    else if (call->operation == POST_RECEIVE)
        CHECK(OTF2_EvtWriter_MpiIrecvRequest(writer->events, nullptr, time, index));
    else if (call->operation >= ALLREDUCE)
        CHECK(OTF2_EvtWriter_MpiCollectiveBegin(writer->events, nullptr, time));
    if (!scenario.is_eztrace && (call->operation == POST_SEND || call->operation == POST_RECEIVE))
        (void)APPEND(writer->requests, index);
}

static inline void write_completions(struct rank_writer *writer, uint64_t time)
{
    for (uint32_t i = 0; i < writer->requests.count; i++) {
        uint32_t request = writer->requests.items[i];
        const struct slice *slice = &writer->slices[request];
        const struct communication *call = &slice->communication;
        if (call->operation == POST_SEND)
            CHECK(OTF2_EvtWriter_MpiIsendComplete(writer->events, nullptr, time, request));
        else
            CHECK(OTF2_EvtWriter_MpiIrecv(writer->events, nullptr, time, get_member_index(call->group, call->source),
                                          call->group, get_tag(slice), call->bytes, request));
    }
    writer->requests.count = 0;
}

static inline void write_leave(struct rank_writer *writer, uint32_t index, uint64_t time)
{
    static const OTF2_CollectiveOp operations[] = {[ALLREDUCE] = OTF2_COLLECTIVE_OP_ALLREDUCE,
                                                   [BARRIER] = OTF2_COLLECTIVE_OP_BARRIER,
                                                   [BROADCAST] = OTF2_COLLECTIVE_OP_BCAST,
                                                   [REDUCE] = OTF2_COLLECTIVE_OP_REDUCE};
    const struct slice *slice = &writer->slices[index];
    const struct communication *call = &slice->communication;
    if (call->operation == RECEIVE || call->operation == SEND_RECEIVE) {
        CHECK(OTF2_EvtWriter_MpiRecv(writer->events, nullptr, time, get_member_index(call->group, call->source),
                                     call->group, get_tag(slice), call->bytes));
    } else if (call->operation == WAIT_ALL) {
        write_completions(writer, time);
    } else if (call->operation >= ALLREDUCE) {
        uint32_t root = call->root == NO_INDEX ? OTF2_UNDEFINED_UINT32 : get_member_index(call->group, call->root);
        /* Score-P counts the root's bytes once for each member. */
        bool is_root = call->root == writer->rank;
        uint64_t root_bytes = is_root ? (uint64_t)call->bytes * model.groups.items[call->group].size : 0;
        CHECK(OTF2_EvtWriter_MpiCollectiveEnd(writer->events, nullptr, time, operations[call->operation], call->group,
                                              root, call->operation == BROADCAST ? root_bytes : call->bytes,
                                              call->operation == REDUCE ? root_bytes : call->bytes));
    }
    CHECK(OTF2_EvtWriter_Leave(writer->events, nullptr, time, get_region(slice->name)));
}

/* Returns the number of events. */
static inline uint64_t write_otf2_rank(OTF2_Archive *archive, uint32_t rank)
{
    const struct rank_model *source = &model.ranks[rank];
    struct rank_writer writer = {
        .events = needed(OTF2_Archive_GetEvtWriter(archive, rank)), .rank = rank, .slices = source->slices.items};
    struct interval window = get_capture_window(rank);
    struct open_call {
        uint32_t slice;
        uint64_t end;
    };
    VECTOR(struct open_call) stack = {};
    for (uint32_t i = 0; i <= source->slices.count; i++) {
        uint32_t depth = i < source->slices.count ? writer.slices[i].depth : 0;
        for (; stack.count > 0 && writer.slices[stack.items[stack.count - 1].slice].depth >= depth; stack.count--)
            write_leave(&writer, stack.items[stack.count - 1].slice, stack.items[stack.count - 1].end);
        struct interval times;
        if (i < source->slices.count && try_record_slice(rank, window, &writer.slices[i], &times)) {
            write_enter(&writer, i, get_timestamp(times.start));
            (void)APPEND(stack, (struct open_call){i, get_timestamp(times.end)});
        }
    }
    free(stack.items);
    free(writer.requests.items);
    uint64_t event_count = 0;
    CHECK(OTF2_EvtWriter_GetNumberOfEvents(writer.events, &event_count));
    CHECK(OTF2_Archive_CloseEvtWriter(archive, writer.events));
    CHECK(OTF2_Archive_CloseDefWriter(archive, needed(OTF2_Archive_GetDefWriter(archive, rank))));
    return event_count;
}

static inline void define_locations(OTF2_GlobalDefWriter *writer, const uint64_t *event_counts)
{
    OTF2_StringRef machine = string(writer, "machine");
    OTF2_StringRef node = string(writer, "node");
    OTF2_StringRef thread = string(writer, "Master thread");
    CHECK(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, machine, machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    char name[32];
    /* EZTrace records no hosts. */
    for (uint32_t host = 0; !scenario.is_eztrace && host * scenario.ranks_per_host < scenario.rank_count; host++) {
        (void)snprintf(name, sizeof name, "node%03u", host);
        CHECK(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 1 + host, string(writer, name), node, 0));
    }
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++) {
        (void)snprintf(name, sizeof name, scenario.is_eztrace ? "P#%u" : "MPI Rank %u", rank);
        CHECK(OTF2_GlobalDefWriter_WriteLocationGroup(
            writer, rank, string(writer, name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
            scenario.is_eztrace ? 0 : 1 + rank / scenario.ranks_per_host, OTF2_UNDEFINED_LOCATION_GROUP));
        (void)snprintf(name, sizeof name, "P#%uT#0", rank);
        CHECK(OTF2_GlobalDefWriter_WriteLocation(writer, rank, scenario.is_eztrace ? string(writer, name) : thread,
                                                 OTF2_LOCATION_TYPE_CPU_THREAD, event_counts[rank], rank));
    }
}

static inline void define_communicators(OTF2_GlobalDefWriter *writer)
{
    for (uint32_t index = 0; index < model.groups.count; index++) {
        const struct group *group = &model.groups.items[index];
        uint64_t members[MAX_RANKS];
        for (uint32_t i = 0; i < group->size; i++)
            members[i] = group->first_rank + i * group->stride;
        if (index == WORLD)
            CHECK(OTF2_GlobalDefWriter_WriteGroup(writer, 0, EMPTY, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                                  0, group->size, members));
        CHECK(OTF2_GlobalDefWriter_WriteGroup(writer, 1 + index, EMPTY, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                              0, group->size, members));
        CHECK(OTF2_GlobalDefWriter_WriteComm(writer, index, index == WORLD ? string(writer, "MPI_COMM_WORLD") : EMPTY,
                                             1 + index, index == WORLD ? OTF2_UNDEFINED_COMM : WORLD, 0));
    }
}

static inline void remove_rank_file(const char *output_directory, uint32_t rank, const char *extension)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/traces/%u.%s", output_directory, rank, extension);
    if (unlink(path) != 0)
        err(1, "%s", path);
}

static inline void write_otf2(const char *output_directory)
{
    OTF2_Archive *archive = open_archive(output_directory, "traces", OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MIN);
    uint64_t event_counts[MAX_RANKS] = {};
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++)
        event_counts[rank] = write_otf2_rank(archive, rank);
    CHECK(OTF2_Archive_CloseEvtFiles(archive));
    CHECK(OTF2_Archive_CloseDefFiles(archive));

    OTF2_GlobalDefWriter *writer = needed(OTF2_Archive_GetGlobalDefWriter(archive));
    struct interval span = get_recorded_span();
    CHECK(OTF2_GlobalDefWriter_WriteClockProperties(writer, 1000 * MILLISECOND, get_timestamp(span.start),
                                                    (uint64_t)(span.end - span.start), OTF2_UNDEFINED_TIMESTAMP));
    string(writer, "");
    define_locations(writer, event_counts);
    for (uint32_t i = 0; i < region_names.count; i++) {
        OTF2_Paradigm paradigm =
            strncmp(region_names.items[i], "MPI_", 4) == 0 ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_COMPILER;
        region(writer, i, region_names.items[i], OTF2_REGION_ROLE_FUNCTION,
               scenario.is_eztrace ? OTF2_PARADIGM_USER : paradigm);
    }
    define_communicators(writer);
    CHECK(OTF2_Archive_Close(archive));
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++)
        if (scenario.ranks[rank].is_missing) {
            remove_rank_file(output_directory, rank, "evt");
            remove_rank_file(output_directory, rank, "def");
        }
}
