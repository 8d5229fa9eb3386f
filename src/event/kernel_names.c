#include "event/kernel_names.h"

#include "base/basics.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* In lower case. A space stands for any number of underscores. */
static const struct {
    const char *pattern;
    bool is_only_in_kernels; /* so it decides whatever the symbol's category */
} PATTERNS[] = {
    {"nccl kernel", true}, {"nccl dev kernel", true}, {"multimem all", true}, {"cross device_", true},
    {"deep ep::", true},   {"dpsk::ep", true},        {"moe a2a", true},      {"deep ep", false},
    {"nccl", false},       {"rccl", false},           {"hccl", false},        {"oneccl", false},
    {"msccl", false},      {"all reduce", false},     {"all gather", false},  {"reduce scatter", false},
    {"all to all", false},
};

/* A match that starts within one word and goes on into the next, as in small_gather, is none. */
static bool matches_at(const char *pattern, const char *name, const char *start)
{
    bool starts_within_word = start > name && islower((unsigned char)start[-1]) && islower((unsigned char)*start);
    for (const char *at = start; *pattern != '\0'; pattern++) {
        if (*pattern != ' ') {
            if (tolower((unsigned char)*at++) != *pattern)
                return false;
        } else if (starts_within_word && !islower((unsigned char)*at)) {
            return false;
        } else {
            at += strspn(at, "_");
        }
    }
    return true;
}

static bool matches_any_pattern(const struct symbol *symbol, bool is_kernel)
{
    static const char FUSED_PREFIX[] = "triton_";
    /* A fused kernel is named after all operators of its graph, even those that it does not run. */
    if (symbol->matches_communication_pattern || strncmp(symbol->name, FUSED_PREFIX, strlen(FUSED_PREFIX)) == 0)
        return symbol->matches_communication_pattern;
    for (const char *start = symbol->name; *start != '\0'; start++) {
        int letter = tolower((unsigned char)*start);
        for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
            if (letter == PATTERNS[i].pattern[0] && (is_kernel || PATTERNS[i].is_only_in_kernels) &&
                matches_at(PATTERNS[i].pattern, symbol->name, start))
                return true;
    }
    return false;
}

bool is_communication_kernel(const struct symbol *kernel)
{
    return matches_any_pattern(kernel, true);
}

bool may_be_communication_kernel(const struct symbol *symbol)
{
    static const char *const DEVICE_CATEGORIES[] = {"kernel", "gpu_op",      "mtia_ccp_events", "CUDA",
                                                    "HIP",    "CUDA_KERNEL", "HIP_KERNEL",      "OpenCL"};
    bool is_kernel = false;
    for (size_t i = 0; i < COUNT_OF(DEVICE_CATEGORIES); i++)
        is_kernel |= strcasecmp(symbol->category, DEVICE_CATEGORIES[i]) == 0;
    return matches_any_pattern(symbol, is_kernel);
}
