/*
 * Writes DIR/traces.otf2, in which both threads of rank 0 send to rank 1 with the tag 5, and one also with the tag 6.
 * A tick is a second. Rank 1 waits 2 s for the message with the tag 6.
 *
 *   mkotf2threads DIR
 */
#include "otf2_writing.h"

#include <stdio.h>

enum : uint32_t {
    SEND,
    RECEIVE
};

constexpr uint32_t LOCATION_COUNT = 3; /* rank 0, rank 1, and rank 0's second thread */

static const struct call {
    uint32_t location, tag;
    uint64_t start, end;
} CALLS[] = {{0, 5, 5, 5}, {0, 5, 15, 15}, {0, 6, 25, 25}, {2, 5, 9, 9},
             {1, 5, 0, 5}, {1, 5, 5, 9},   {1, 5, 9, 15},  {1, 6, 23, 25}};

static void write_call(OTF2_EvtWriter *writer, const struct call *call)
{
    uint32_t function = call->location == 1 ? RECEIVE : SEND;
    CHECK(OTF2_EvtWriter_Enter(writer, nullptr, call->start, function));
    if (function == SEND)
        CHECK(OTF2_EvtWriter_MpiSend(writer, nullptr, call->start, 1, 0, call->tag, 8));
    else
        CHECK(OTF2_EvtWriter_MpiRecv(writer, nullptr, call->end, 0, 0, call->tag, 8));
    CHECK(OTF2_EvtWriter_Leave(writer, nullptr, call->end, function));
}

static void write_definitions(OTF2_GlobalDefWriter *writer, const uint64_t event_counts[LOCATION_COUNT])
{
    static const uint64_t MEMBERS[] = {0, 1};
    CHECK(OTF2_GlobalDefWriter_WriteClockProperties(writer, 1, 0, 25, OTF2_UNDEFINED_TIMESTAMP));
    string(writer, "");
    CHECK(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, EMPTY, EMPTY, OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (uint32_t rank = 0; rank < 2; rank++)
        CHECK(OTF2_GlobalDefWriter_WriteLocationGroup(writer, rank, EMPTY, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                      OTF2_UNDEFINED_LOCATION_GROUP));
    for (uint32_t location = 0; location < LOCATION_COUNT; location++)
        CHECK(OTF2_GlobalDefWriter_WriteLocation(writer, location, EMPTY, OTF2_LOCATION_TYPE_CPU_THREAD,
                                                 event_counts[location], location % 2));
    region(writer, SEND, "MPI_Send", OTF2_REGION_ROLE_POINT2POINT, OTF2_PARADIGM_MPI);
    region(writer, RECEIVE, "MPI_Recv", OTF2_REGION_ROLE_POINT2POINT, OTF2_PARADIGM_MPI);
    CHECK(OTF2_GlobalDefWriter_WriteGroup(writer, 0, EMPTY, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, 2,
                                          MEMBERS));
    CHECK(OTF2_GlobalDefWriter_WriteGroup(writer, 1, EMPTY, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 2,
                                          MEMBERS));
    CHECK(OTF2_GlobalDefWriter_WriteComm(writer, 0, string(writer, "MPI_COMM_WORLD"), 1, OTF2_UNDEFINED_COMM, 0));
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: mkotf2threads DIR\n", stderr);
        return 2;
    }
    OTF2_Archive *archive = open_archive(argv[1], "traces", OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MIN);
    uint64_t event_counts[LOCATION_COUNT];
    for (uint32_t location = 0; location < LOCATION_COUNT; location++) {
        OTF2_EvtWriter *writer = needed(OTF2_Archive_GetEvtWriter(archive, location));
        for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
            if (CALLS[i].location == location)
                write_call(writer, &CALLS[i]);
        CHECK(OTF2_EvtWriter_GetNumberOfEvents(writer, &event_counts[location]));
        CHECK(OTF2_Archive_CloseEvtWriter(archive, writer));
        CHECK(OTF2_Archive_CloseDefWriter(archive, needed(OTF2_Archive_GetDefWriter(archive, location))));
    }
    CHECK(OTF2_Archive_CloseEvtFiles(archive));
    CHECK(OTF2_Archive_CloseDefFiles(archive));
    write_definitions(needed(OTF2_Archive_GetGlobalDefWriter(archive)), event_counts);
    CHECK(OTF2_Archive_Close(archive));
    return 0;
}
