/* The symbols of an OTF2 trace: those that it defines, and those that the format does. */
#include "format/otf2/otf2.h"

#include <stdlib.h>

/* clang-format off */
/* By type. The first stands for every type that has none. */
static const char *const event_names[OTF2_TYPE_LIMIT] = {
    "unknown",
    [10] = "buffer flush",
    [16] = "isend complete", "irecv request",
    [20] = "request test", "request cancelled",
    [24] = "omp fork", "omp join", "omp acquire lock", "omp release lock", "omp task create", "omp task switch",
    "omp task complete",
    [35] = "rma win create", "rma win destroy", "rma collective begin", "rma collective end", "rma group sync",
    "rma request lock", "rma acquire lock", "rma try lock", "rma release lock", "rma sync", "rma wait change",
    [46] = "put", "get", "atomic", "rma op complete blocking", "rma op complete non blocking", "rma op test",
    "rma op complete remote",
    [53] = "thread fork", "thread join", "thread team begin", "thread team end", "thread acquire lock",
    "thread release lock", "thread task create", "thread task switch", "thread task complete", "thread create",
    "thread begin", "thread wait", "thread end",
    [69] = "open", "close", "dup", "seek", "io change status flags", "unlink",
    [76] = "io operation test", "io operation issued",
    [79] = "io operation cancelled", "io acquire lock", "io release lock", "io try lock", "process begin", "process end",
    [87] = "comm create", "comm destroy",
};

static const char *const operation_names[OTF2_OPERATION_LIMIT] = {
    "barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv", "alltoall", "alltoallv",
    "alltoallw", "allreduce", "reduce", "reduce_scatter", "scan", "exscan", "reduce_scatter_block", "create_handle",
    "destroy_handle", "allocate", "deallocate", "create_handle_and_allocate", "destroy_handle_and_deallocate",
};

static const char *const paradigm_names[] = {
    "", "user", "compiler", "OpenMP", "MPI", "CUDA", "measurement system", "Pthread", "HMPP", "OmpSs", "hardware",
    "GASPI", "UPC", "SHMEM", "Windows threads", "Qt threads", "ACE threads", "TBB threads", "OpenACC", "OpenCL", "MTAPI",
    "sampling", "", "HIP", "Kokkos",
};
/* clang-format on */

static const char *const io_mode_names[OTF2_IO_MODE_LIMIT] = {"read", "write", "sync"};

static bool intern_all(struct symbols *symbols, const char *const *names, size_t count, const struct symbol **interned)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] != nullptr && (interned[i] = symbols_intern(symbols, names[i], "")) == nullptr)
            return false;
    return true;
}

static const char *paradigm_name(const struct otf2_definitions *definitions, uint8_t paradigm)
{
    const struct otf2_definition *defined = otf2_find(definitions, OTF2_PARADIGM, paradigm);
    const char *name = defined != nullptr ? otf2_text(definitions, defined->name) : "";
    return name[0] == '\0' && paradigm < COUNT_OF(paradigm_names) ? paradigm_names[paradigm] : name;
}

static const char *name_of(const struct otf2_definitions *definitions, enum otf2_kind kind,
                           const struct otf2_definition *definition)
{
    const struct otf2_definition *file =
        kind == OTF2_HANDLE ? otf2_find(definitions, OTF2_FILE, definition->link) : nullptr;
    const char *name = file != nullptr ? otf2_text(definitions, file->name) : "";
    return name[0] != '\0' ? name : otf2_text(definitions, definition->name);
}

/* What has no name is left with no symbol. */
static bool name_kind(struct otf2_definitions *definitions, enum otf2_kind kind, struct symbols *symbols)
{
    ARRAY_EACH(definition, &definitions->tables[kind].all) {
        const char *name = name_of(definitions, kind, definition);
        const char *category = kind == OTF2_REGION ? paradigm_name(definitions, definition->paradigm) : "";
        if (name[0] != '\0' && (definition->symbol = symbols_intern(symbols, name, category)) == nullptr)
            return false;
    }
    return true;
}

static const struct frame *add_frame(const struct otf2_definitions *definitions, struct symbols *symbols,
                                     const struct frame *parent, uint32_t region)
{
    const struct otf2_definition *found = otf2_find(definitions, OTF2_REGION, region);
    bool is_named = found != nullptr && found->symbol != nullptr;
    return symbols_add_frame(symbols, parent, is_named ? found->symbol : symbols_for_id(symbols, "region", region));
}

/* A parent may be defined after its child. */
static int make_stacks(struct trace *trace, struct otf2 *otf2, struct error *err)
{
    struct otf2_definitions *definitions = &otf2->definitions;
    struct otf2_table *contexts = &definitions->tables[OTF2_CONTEXT];
    uint32_t *pending = calloc(contexts->all.count + 1, sizeof *pending);
    int rc = pending != nullptr ? 0 : error_no_memory(err);
    for (size_t first = 0; rc == 0 && first < contexts->all.count; first++) {
        size_t count = 0;
        const struct otf2_definition *context = &contexts->all.items[first];
        for (; context != nullptr && context->stack == nullptr && count <= contexts->all.count;
             context = otf2_find(definitions, OTF2_CONTEXT, context->other))
            pending[count++] = (uint32_t)(context - contexts->all.items);
        const struct frame *stack = context != nullptr ? context->stack : nullptr;
        if (count > contexts->all.count || count + (stack != nullptr ? stack->depth : 0) > DEPTH_LIMIT)
            rc = error_damage(err, catalog_entry(&trace->catalog, otf2->definitions_file)->path, 0,
                              "calling contexts form a loop, or lie deeper than the limit of %" PRIu32, DEPTH_LIMIT);
        while (rc == 0 && count-- > 0) {
            struct otf2_definition *next = &contexts->all.items[pending[count]];
            if ((stack = next->stack = add_frame(definitions, &trace->symbols, stack, next->link)) == nullptr)
                rc = error_no_memory(err);
        }
    }
    free(pending);
    return rc;
}

int otf2_load_names(struct trace *trace, struct error *err)
{
    static const enum otf2_kind named[] = {OTF2_REGION, OTF2_SERIES, OTF2_PARAMETER, OTF2_FILE, OTF2_HANDLE};
    struct otf2 *otf2 = trace->state;
    struct symbols *symbols = &trace->symbols;
    if (otf2->definitions.resolution == 0)
        report_warning(&trace->report, "the trace does not define its clock; taking a tick as a nanosecond");
    otf2->clock = clock_of(otf2->definitions.resolution != 0 ? otf2->definitions.resolution : SECOND);
    otf2->no_activity = symbols_lone_frame(symbols, symbols_intern(symbols, "<no activity>", ""));
    bool made = otf2->no_activity != nullptr && intern_all(symbols, event_names, OTF2_TYPE_LIMIT, otf2->events) &&
                intern_all(symbols, operation_names, OTF2_OPERATION_LIMIT, otf2->operations) &&
                intern_all(symbols, io_mode_names, OTF2_IO_MODE_LIMIT, otf2->io_modes);
    for (size_t i = 0; made && i < COUNT_OF(named); i++)
        made = name_kind(&otf2->definitions, named[i], symbols);
    return made ? make_stacks(trace, otf2, err) : error_no_memory(err);
}
