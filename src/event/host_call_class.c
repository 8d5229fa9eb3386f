#include "event/host_call_class.h"

#include "event/activity.h"

#include <ctype.h>
#include <fnmatch.h>

/* The first pattern that matches holds. Python frames are named "FILE(LINE): FUNCTION". */
static const struct {
    const char *pattern;
    enum host_call_class class;
} API_RULES[] =
    {
        {"*GraphLaunch*", HOST_CALL_GRAPH_LAUNCH},    {"*Launch*", HOST_CALL_KERNEL_LAUNCH},
        {"*Synchronize*", HOST_CALL_SYNCHRONIZATION}, {"*Memcpy*Async*", HOST_CALL_ASYNC_COPY},
        {"*Memcpy*", HOST_CALL_SYNCHRONIZATION},      {"*Free", HOST_CALL_SYNCHRONIZATION},
},
  FUNCTION_RULES[] = {
      {"ProfilerStep#*", HOST_CALL_STEP_MARKER},
      {"Python GC*", HOST_CALL_GARBAGE_COLLECTION},
      {"<built-in function collect>", HOST_CALL_GARBAGE_COLLECTION},
      {"gc", HOST_CALL_GARBAGE_COLLECTION},
      {"gc[._ ]collect*", HOST_CALL_GARBAGE_COLLECTION},
      {"*garbage[_ ]collect*", HOST_CALL_GARBAGE_COLLECTION},
      {"*dataloader*", HOST_CALL_DATA_LOADING},
      {"*dataloading*", HOST_CALL_DATA_LOADING},
      {"*data[-_ ]load*", HOST_CALL_DATA_LOADING},
      {"*load[_ ]data*", HOST_CALL_DATA_LOADING},
      {"*load[_ ]batch*", HOST_CALL_DATA_LOADING},
      {"*get[_ ]batch", HOST_CALL_DATA_LOADING},
      {"*next[_ ]batch*", HOST_CALL_DATA_LOADING},
      {"IteratorGetNext*", HOST_CALL_DATA_LOADING},
};

static const char *skip_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : nullptr;
}

/* As cudaMemcpy, cuLaunchKernel or hipGraphLaunch. */
static bool is_device_api(const char *name)
{
    static const char *const PREFIXES[] = {"cuda", "cu", "hip"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++) {
        const char *rest = skip_prefix(name, PREFIXES[i]);
        if (rest != nullptr && isupper((unsigned char)*rest))
            return true;
    }
    return false;
}

enum host_call_class compute_host_call_class(const struct symbol *symbol)
{
    const char *name = symbol->name, *frame_separator = strstr(name, "): ");
    const char *function = frame_separator != nullptr ? frame_separator + strlen("): ") : name;
    if (is_device_api(name)) {
        for (size_t i = 0; i < COUNT_OF(API_RULES); i++)
            if (fnmatch(API_RULES[i].pattern, name, 0) == 0)
                return API_RULES[i].class;
        return HOST_CALL_OTHER;
    }
    if (parse_inference_step(name, &(enum step_kind){}))
        return HOST_CALL_STEP_MARKER;
    if (strstr(name, "dataloader.py(") != nullptr && strcmp(function, "__next__") == 0)
        return HOST_CALL_DATA_LOADING;
    for (size_t i = 0; i < COUNT_OF(FUNCTION_RULES); i++)
        if (fnmatch(FUNCTION_RULES[i].pattern, function, FNM_CASEFOLD) == 0)
            return FUNCTION_RULES[i].class;
    if (classify_activity(symbol, ACTIVITY_COMPUTE) == ACTIVITY_COMMUNICATION)
        return HOST_CALL_COMMUNICATION;
    return skip_prefix(name, "<built-in ") != nullptr ? HOST_CALL_BUILT_IN : HOST_CALL_OTHER;
}

const char *get_step_kind_name(enum step_kind kind)
{
    static const char *const NAMES[STEP_KIND_COUNT] = {"", "prefill", "decode", "mixed"};
    return NAMES[kind];
}

/* False unless a number follows `label`. */
static bool parse_request_count(const char *name, const char *label, bool *has_requests)
{
    const char *found = strstr(name, label), *digits = found != nullptr ? found + strlen(label) : "";
    *has_requests = isdigit((unsigned char)digits[strspn(digits, "0")]);
    return isdigit((unsigned char)*digits);
}

bool parse_inference_step(const char *name, enum step_kind *kind)
{
    /* SGLang's forward modes. Speculative decoding has DRAFT_EXTEND and TARGET_VERIFY. */
    static const struct {
        const char *prefix;
        enum step_kind kind;
    } MODES[] = {{"DECODE", STEP_DECODE},  {"DRAFT", STEP_DECODE},    {"TARGET_VERIFY", STEP_DECODE},
                 {"EXTEND", STEP_PREFILL}, {"PREFILL", STEP_PREFILL}, {"SPLIT_PREFILL", STEP_PREFILL},
                 {"MIXED", STEP_MIXED},    {"IDLE", STEP_UNNAMED}};
    const char *mode = skip_prefix(name, "step[");
    for (size_t i = 0; mode != nullptr && i < COUNT_OF(MODES); i++) {
        if (skip_prefix(mode, MODES[i].prefix) != nullptr) {
            *kind = MODES[i].kind;
            return true;
        }
    }
    bool has_prefill, has_decode;
    if (skip_prefix(name, "execute_") == nullptr || !parse_request_count(name, "context_", &has_prefill) ||
        !parse_request_count(name, "generation_", &has_decode))
        return false;
    *kind = (enum step_kind)((has_prefill ? STEP_PREFILL : 0) | (has_decode ? STEP_DECODE : 0));
    return true;
}
