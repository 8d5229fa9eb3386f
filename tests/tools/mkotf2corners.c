/*
 * Writes DIR/run.otf2 and its files, in chunks of 256 KiB, with what mkotf2 lacks. A tick is a millisecond.
 *
 *   mkotf2corners DIR ROUNDS
 *
 * Location 7 is rank 0: a long record, attributes, I/O, a communicator in reverse order, and a metric of three values
 * in each round. Location 3 is rank 1: in each round two samples, with such a metric between them.
 */
#include "otf2_writing.h"

#include <stdio.h>

enum {
    CALLER = 7,
    SAMPLED = 3,
    MAIN = 0,
    SOLVE = 1,
    REVERSED = 0,
    VALUES = 3,
    ARGUMENTS = 200,
    WORD = 1
};

static void write_metric(OTF2_EvtWriter *w, uint64_t t, int64_t round)
{
    const OTF2_Type types[VALUES] = {OTF2_TYPE_UINT64, OTF2_TYPE_INT64, OTF2_TYPE_DOUBLE};
    const OTF2_MetricValue values[VALUES] = {
        {.unsigned_int = UINT64_MAX}, {.signed_int = -round}, {.floating_point = 0.5}};
    CHECK(OTF2_EvtWriter_Metric(w, nullptr, t, 0, VALUES, types, values));
}

static void write_calls(OTF2_EvtWriter *w, long rounds)
{
    OTF2_StringRef arguments[ARGUMENTS];
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = WORD;
    uint64_t t = 1000;
    CHECK(OTF2_EvtWriter_ProgramBegin(w, nullptr, t, WORD, ARGUMENTS, arguments));
    OTF2_AttributeList *attributes = needed(OTF2_AttributeList_New());
    CHECK(OTF2_AttributeList_AddUint64(attributes, 0, 12345));
    CHECK(OTF2_EvtWriter_Enter(w, attributes, t, MAIN));
    CHECK(OTF2_AttributeList_Delete(attributes));
    CHECK(OTF2_EvtWriter_MpiSend(w, nullptr, t += 1000, 0, REVERSED, 5, 100));
    CHECK(OTF2_EvtWriter_IoOperationBegin(w, nullptr, t += 1000, 0, OTF2_IO_OPERATION_MODE_WRITE, 0, 512, 9));
    CHECK(OTF2_EvtWriter_IoOperationComplete(w, nullptr, t += 1000, 0, 500, 9));
    for (long round = 1; round <= rounds; round++)
        write_metric(w, t += 1000, round);
    CHECK(OTF2_EvtWriter_Leave(w, nullptr, t += 1000, MAIN));
    CHECK(OTF2_EvtWriter_ProgramEnd(w, nullptr, t, -1));
}

static void write_samples(OTF2_EvtWriter *w, long rounds)
{
    uint64_t t = 3000;
    CHECK(OTF2_EvtWriter_MpiRecv(w, nullptr, t, 1, REVERSED, 5, 100));
    for (long round = 1; round <= rounds; round++) {
        CHECK(OTF2_EvtWriter_CallingContextSample(w, nullptr, t += 1000, SOLVE, 2, 0));
        write_metric(w, t += 1000, round);
        CHECK(OTF2_EvtWriter_CallingContextSample(w, nullptr, t += 1000, MAIN, 1, 0));
    }
}

static void define_ranks(OTF2_GlobalDefWriter *g)
{
    const uint64_t locations[] = {CALLER, SAMPLED}, reversed[] = {1, 0};
    CHECK(OTF2_GlobalDefWriter_WriteSystemTreeNode(g, 0, WORD, WORD, OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (uint32_t rank = 0; rank < 2; rank++) {
        CHECK(OTF2_GlobalDefWriter_WriteLocationGroup(g, rank, string(g, rank == 0 ? "caller" : "sampled"),
                                                      OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                      OTF2_UNDEFINED_LOCATION_GROUP));
        CHECK(OTF2_GlobalDefWriter_WriteLocation(g, locations[rank], WORD, OTF2_LOCATION_TYPE_CPU_THREAD, 1, rank));
    }
    CHECK(OTF2_GlobalDefWriter_WriteGroup(g, 0, EMPTY, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, 2,
                                          locations));
    CHECK(OTF2_GlobalDefWriter_WriteGroup(g, 1, EMPTY, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 2, reversed));
    CHECK(OTF2_GlobalDefWriter_WriteComm(g, REVERSED, WORD, 1, OTF2_UNDEFINED_COMM, 0));
}

static void define(OTF2_GlobalDefWriter *g)
{
    static const char *const names[VALUES] = {"unsigned", "signed", "real"};
    const OTF2_MetricMemberRef members[VALUES] = {0, 1, 2};
    CHECK(OTF2_GlobalDefWriter_WriteClockProperties(g, 1000, 0, 0, OTF2_UNDEFINED_TIMESTAMP));
    string(g, "");
    string(g, "word");
    define_ranks(g);
    region(g, MAIN, "main", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_USER);
    region(g, SOLVE, "solve", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_USER);
    CHECK(OTF2_GlobalDefWriter_WriteAttribute(g, 0, WORD, EMPTY, OTF2_TYPE_UINT64));
    CHECK(OTF2_GlobalDefWriter_WriteCallingContext(g, MAIN, MAIN, OTF2_UNDEFINED_UINT32, OTF2_UNDEFINED_UINT32));
    CHECK(OTF2_GlobalDefWriter_WriteCallingContext(g, SOLVE, SOLVE, OTF2_UNDEFINED_UINT32, MAIN));
    for (uint32_t i = 0; i < VALUES; i++)
        CHECK(OTF2_GlobalDefWriter_WriteMetricMember(g, i, string(g, names[i]), EMPTY, OTF2_METRIC_TYPE_OTHER,
                                                     OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0,
                                                     EMPTY));
    CHECK(
        OTF2_GlobalDefWriter_WriteMetricClass(g, 0, VALUES, members, OTF2_METRIC_SYNCHRONOUS, OTF2_RECORDER_KIND_CPU));
    CHECK(OTF2_GlobalDefWriter_WriteIoRegularFile(g, 0, string(g, "out.dat"), 0));
    CHECK(OTF2_GlobalDefWriter_WriteIoHandle(g, 0, WORD, 0, OTF2_UNDEFINED_UINT8, 0, OTF2_UNDEFINED_COMM,
                                             OTF2_UNDEFINED_UINT32));
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("usage: mkotf2corners DIR ROUNDS\n", stderr);
        return 2;
    }
    long rounds = strtol(argv[2], nullptr, 10);
    OTF2_Archive *archive = open_archive(argv[1], "run", OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MIN);
    write_calls(needed(OTF2_Archive_GetEvtWriter(archive, CALLER)), rounds);
    write_samples(needed(OTF2_Archive_GetEvtWriter(archive, SAMPLED)), rounds);
    define(needed(OTF2_Archive_GetGlobalDefWriter(archive)));
    CHECK(OTF2_Archive_Close(archive));
    return 0;
}
