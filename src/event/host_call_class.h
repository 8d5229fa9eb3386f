/* What a call on the host means for a GPU, by its name. Thread-safe. */
#pragma once

#include "table/symbols.h"

enum host_call_class : uint8_t {
    HOST_CALL_DATA_LOADING,
    HOST_CALL_COMMUNICATION,
    HOST_CALL_GARBAGE_COLLECTION,
    HOST_CALL_SYNCHRONIZATION, /* always blocks on the device */
    HOST_CALL_ASYNC_COPY,      /* blocks if host memory is pageable */
    HOST_CALL_KERNEL_LAUNCH,
    HOST_CALL_GRAPH_LAUNCH,
    HOST_CALL_STEP_MARKER,
    HOST_CALL_BUILT_IN, /* of Python; its caller says more */
    HOST_CALL_OTHER
};

/* Compares many strings. */
enum host_call_class compute_host_call_class(const struct symbol *symbol);

static inline enum host_call_class classify_host_call(const struct symbol *symbol)
{
    _Atomic uint8_t *cached = &((struct symbol *)symbol)->host_call;
    if (*cached == 0)
        *cached = (uint8_t)(compute_host_call_class(symbol) + 1);
    return (enum host_call_class)(*cached - 1);
}

/* What a step of an inference server does: a set of two flags. */
enum step_kind : uint8_t {
    STEP_UNNAMED,
    STEP_PREFILL,
    STEP_DECODE,
    STEP_MIXED,
    STEP_KIND_COUNT
};

/* "" for STEP_UNNAMED. */
const char *get_step_kind_name(enum step_kind kind);

/* False unless `name` is a range that vLLM or SGLang puts around a step. */
bool parse_inference_step(const char *name, enum step_kind *kind);
