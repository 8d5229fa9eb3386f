#include "event/name_class.h"

#include "base/text.h"
#include "event/kernel_names.h"

#include <strings.h>

static const struct {
    const char *name;
    uint16_t traits;
    enum device_work work;
} categories[] = {
    {"kernel", TRAIT_KINETO | TRAIT_ON_GPU, WORK_COMPUTE},
    {"gpu_memcpy", TRAIT_KINETO | TRAIT_ON_GPU, WORK_MEMORY},
    {"gpu_memset", TRAIT_KINETO | TRAIT_ON_GPU, WORK_MEMORY},
    {"Memcpy", TRAIT_KINETO | TRAIT_ON_GPU, WORK_MEMORY},
    {"Memset", TRAIT_KINETO | TRAIT_ON_GPU, WORK_MEMORY},
    {"gpu_op", TRAIT_ON_GPU, WORK_COMPUTE},
    {"mtia_ccp_events", TRAIT_KINETO | TRAIT_ON_GPU, WORK_COMPUTE},
    {"mtia_runtime", TRAIT_KINETO, WORK_NONE},
    {"gpu_user_annotation", TRAIT_KINETO | TRAIT_ON_GPU, WORK_NONE},
    {"cuda_sync", TRAIT_KINETO | TRAIT_ON_GPU, WORK_NONE},
    {"cuda_runtime", TRAIT_KINETO, WORK_NONE},
    {"cuda_driver", TRAIT_KINETO, WORK_NONE},
    {"Runtime", TRAIT_KINETO, WORK_NONE},
    {"overhead", TRAIT_KINETO, WORK_NONE},
    {"python_function", TRAIT_KINETO, WORK_NONE},
    {"cpu_op", TRAIT_KINETO | TRAIT_OPERATOR | TRAIT_ANNOTATION, WORK_NONE},
    {"user_annotation", TRAIT_KINETO | TRAIT_ANNOTATION, WORK_NONE},
    {"Operator", TRAIT_KINETO | TRAIT_OPERATOR | TRAIT_ANNOTATION, WORK_NONE},
    {"Trace", TRAIT_KINETO | TRAIT_CAPTURE, WORK_NONE},
    {"ac2g", TRAIT_KINETO | TRAIT_LAUNCH_FLOW, WORK_NONE},
    {"fwdbwd", TRAIT_KINETO | TRAIT_LAUNCH_FLOW, WORK_NONE},
    {"async", TRAIT_LAUNCH_FLOW, WORK_NONE},
    {"async_gpu", TRAIT_KINETO | TRAIT_LAUNCH_FLOW, WORK_NONE},
    {"async_cpu_to_gpu", TRAIT_KINETO | TRAIT_LAUNCH_FLOW, WORK_NONE},
    {"POSIX", TRAIT_IO, WORK_NONE},
    {"STDIO", TRAIT_IO | TRAIT_COUNTS_ITEMS, WORK_NONE},
};

static bool is_transfer(const char *call)
{
    bool reads_names = strstr(call, "readdir") != nullptr || strstr(call, "readlink") != nullptr;
    return !reads_names && (strstr(call, "read") != nullptr || strstr(call, "write") != nullptr);
}

struct name_class classify_name(const struct symbol *symbol)
{
    static const char STEP_PREFIX[] = "ProfilerStep#", GLOO_PREFIX[] = "gloo:";
    struct name_class name = {.step = ABSENT, .symbol_id = symbol->id};
    const char *text = symbol->name;
    uint32_t step;
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        if (strcasecmp(symbol->category, categories[i].name) == 0) {
            name.traits = categories[i].traits;
            name.work = categories[i].work;
        }
    }
    if (name.work == WORK_COMPUTE && is_communication_kernel(symbol))
        name.work = WORK_COMMUNICATION;
    if ((name.traits & TRAIT_CAPTURE) && strstr(text, "Profiler") == nullptr)
        name.traits = 0;
    if ((name.traits & TRAIT_IO) && is_transfer(text))
        name.traits |= TRAIT_TRANSFER;
    if ((name.traits & TRAIT_ANNOTATION) && strncmp(text, GLOO_PREFIX, strlen(GLOO_PREFIX)) == 0)
        name.traits |= TRAIT_GLOO;
    if (!(name.traits & TRAIT_ON_GPU) && strncmp(text, STEP_PREFIX, strlen(STEP_PREFIX)) == 0 &&
        text_parse_u32(text + strlen(STEP_PREFIX), strlen(text) - strlen(STEP_PREFIX), 10, &step))
        name.step = step;
    return name;
}
