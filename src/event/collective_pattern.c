#include "event/collective_pattern.h"

#include "base/text.h"

/* The first rule whose word is in the squeezed name holds. */
static const struct {
    const char *word;
    enum collective_pattern pattern;
} RULES[] = {
    {"neighbor", PATTERN_UNKNOWN},         {"reducelocal", PATTERN_UNKNOWN}, {"mpiwin", PATTERN_UNKNOWN},
    {"mpiwait", PATTERN_COMPLETION},       {"mpitest", PATTERN_COMPLETION},  {"mpii", PATTERN_NONBLOCKING},
    {"mpistart", PATTERN_NONBLOCKING},     {"allreduce", PATTERN_ALL_WAIT},  {"allgather", PATTERN_ALL_WAIT},
    {"reducescatter", PATTERN_ALL_WAIT},   {"alltoall", PATTERN_ALL_WAIT},   {"barrier", PATTERN_ALL_WAIT},
    {"crossdevice", PATTERN_ALL_WAIT},     {"broadcast", PATTERN_FROM_ROOT}, {"bcast", PATTERN_FROM_ROOT},
    {"scatter", PATTERN_FROM_ROOT},        {"reduce", PATTERN_TO_ROOT},      {"gather", PATTERN_TO_ROOT},
    {"sendrecv", PATTERN_SEND_OR_RECEIVE}, {"send", PATTERN_SEND},           {"recv", PATTERN_RECEIVE},
};

enum collective_pattern find_collective_pattern(const char *name)
{
    char letters[256];
    text_squeeze(name, letters, sizeof letters);
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (strstr(letters, RULES[i].word) != nullptr)
            return RULES[i].pattern;
    return PATTERN_UNKNOWN;
}
