#include "format/nsys/names.h"

#include "base/text.h"

#include <ctype.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

constexpr size_t MAX_CACHED_NAMES = 8192;

/* Kineto's, where it has one. */
static const char *const CATEGORY_NAMES[] = {
    [CATEGORY_KERNEL] = "kernel",
    [CATEGORY_COPY] = "gpu_memcpy",
    [CATEGORY_FILL] = "gpu_memset",
    [CATEGORY_GPU_WAIT] = "cuda_sync",
    [CATEGORY_CUDA_CALL] = "cuda_runtime",
    [CATEGORY_LIBC_CALL] = "libc",
    [CATEGORY_MPI_CALL] = "MPI",
    [CATEGORY_RANGE] = "user_annotation",
    [CATEGORY_FLOW] = "ac2g",
    [CATEGORY_LIBRARY_RANGE] = "user_annotation",
};

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* PyTorch appends counters, and then any shapes, to an operator's name. */
static struct nsys_text strip_counters(struct nsys_text text)
{
    const char *end = text.start + text.length;
    for (const char *at = text.start; (at = memchr(at, ',', (size_t)(end - at))) != nullptr; at++) {
        struct nsys_text rest = {at, (size_t)(end - at)};
        if (nsys_text_starts_with(rest, ", seq = ") || nsys_text_starts_with(rest, ", op_id = "))
            return (struct nsys_text){text.start, (size_t)(at - text.start)};
    }
    return text;
}

/* As in cudaMalloc_v3020. The _v2 of cuMemAlloc_v2 is part of its name. */
static struct nsys_text strip_version(struct nsys_text text)
{
    constexpr size_t MIN_VERSION_DIGITS = 4;
    size_t length = text.length;
    while (length > 0 && text_is_digit(text.start[length - 1]))
        length--;
    if (text.length - length >= MIN_VERSION_DIGITS && length > 2 && memcmp(text.start + length - 2, "_v", 2) == 0)
        text.length = length - 2;
    return text;
}

/* In lower case, as the other formats have it. False when out of memory. */
static bool set_operation(struct symbols *symbols, const char *text, size_t length, const char *category,
                          struct nsys_name *name)
{
    char operation[64];
    length = MIN(length, sizeof operation);
    for (size_t index = 0; index < length; index++)
        operation[index] = (char)tolower((unsigned char)text[index]);
    const struct symbol *symbol = symbols_intern_text(symbols, operation, length, category);
    name->operation_id = symbol != nullptr ? symbol->id : 0;
    return symbol != nullptr;
}

static bool classify_mpi_call(struct symbols *symbols, const char *text, struct nsys_name *name)
{
    static const char PREFIX[] = "MPI_", PERSISTENT_SUFFIX[] = "_init";
    if (!has_prefix(text, PREFIX))
        return true;
    const char *operation = text + strlen(PREFIX);
    name->is_persistent = text_ends_with(operation, PERSISTENT_SUFFIX);
    name->is_nonblocking = operation[0] == 'I' && !name->is_persistent;
    operation += name->is_nonblocking;
    enum collective_pattern pattern = find_collective_pattern(operation);
    if (has_prefix(operation, "Wait") || has_prefix(operation, "Test"))
        name->role =
            strcmp(operation, "Wait") == 0 || strcmp(operation, "Waitall") == 0 ? CALL_MPI_WAIT : CALL_MPI_TEST;
    else if (has_prefix(operation, "Start"))
        name->role = CALL_MPI_START;
    else if (pattern == PATTERN_SEND || pattern == PATTERN_RECEIVE)
        name->role = pattern == PATTERN_SEND ? CALL_MPI_SEND : CALL_MPI_RECEIVE;
    else if (pattern == PATTERN_SEND_OR_RECEIVE)
        name->role = CALL_MPI_EXCHANGE;
    else if (is_collective_pattern(find_collective_pattern(name->is_nonblocking ? operation : text)))
        name->role = CALL_MPI_COLLECTIVE;
    size_t length = strlen(operation) - (name->is_persistent ? strlen(PERSISTENT_SUFFIX) : 0);
    return name->role != CALL_MPI_COLLECTIVE || set_operation(symbols, operation, length, "", name);
}

/* By name, since a capture that starts late lacks the names of domains. */
static bool classify_nccl_call(struct symbols *symbols, const char *text, struct nsys_name *name)
{
    static const char PREFIX[] = "nccl";
    if (!has_prefix(text, PREFIX))
        return true;
    const char *operation = text + strlen(PREFIX);
    if (has_prefix(operation, "CommInit") || has_prefix(operation, "CommSplit") || has_prefix(operation, "CommShrink"))
        name->role = CALL_NCCL_INIT;
    else if (strcmp(operation, "GroupStart") == 0)
        name->role = CALL_NCCL_GROUP_START;
    else if (strcmp(operation, "GroupEnd") == 0)
        name->role = CALL_NCCL_GROUP_END;
    else if (find_collective_pattern(operation) != PATTERN_UNKNOWN)
        name->role = CALL_NCCL_OPERATION;
    return name->role != CALL_NCCL_OPERATION ||
           set_operation(symbols, operation, strlen(operation), CATEGORY_NAMES[CATEGORY_KERNEL], name);
}

/* False when out of memory. */
static bool classify_call(struct symbols *symbols, const char *text, enum name_category category,
                          struct nsys_name *name)
{
    static const char TORCH_PREFIX[] = "nccl:";
    if (category == CATEGORY_MPI_CALL)
        return classify_mpi_call(symbols, text, name);
    if (category == CATEGORY_LIBRARY_RANGE)
        return classify_nccl_call(symbols, text, name);
    if (category == CATEGORY_CUDA_CALL && strstr(text, "Launch") != nullptr)
        name->role = CALL_LAUNCH;
    else if (category == CATEGORY_CUDA_CALL && (strstr(text, "Memcpy") != nullptr || strstr(text, "Memset") != nullptr))
        name->role = CALL_TRANSFER;
    if (category != CATEGORY_RANGE || !has_prefix(text, TORCH_PREFIX))
        return true;
    name->role = CALL_TORCH_OPERATION;
    const char *operation = text + strlen(TORCH_PREFIX);
    return set_operation(symbols, operation, strlen(operation), CATEGORY_NAMES[CATEGORY_KERNEL], name);
}

static int cache_name(struct nsys_names *names, uint64_t key, const struct nsys_record *record,
                      enum name_category category, struct nsys_name *name, struct error *err)
{
    struct nsys_text text;
    int rc = nsys_get_record_name(names->reader, record, &text, err);
    if (rc != 0)
        return rc;
    text.length = strnlen(text.start, text.length);
    text = category == CATEGORY_CUDA_CALL ? strip_version(text) : strip_counters(text);
    const struct symbol *symbol =
        symbols_intern_text(names->symbols, text.start, text.length, CATEGORY_NAMES[category]);
    if (symbol == nullptr)
        return error_no_memory(err);
    if (names->cached.count == MAX_CACHED_NAMES) {
        id_map_free(&names->indexes);
        names->cached.count = 0;
    }
    *name = (struct nsys_name){.class = classify_name(symbol)};
    name->class.traits &= (uint16_t)~TRAIT_KINETO; /* time 0 is a true time here */
    if (!classify_call(names->symbols, symbol->name, category, name) || array_push(&names->cached) == nullptr)
        return error_no_memory(err);
    names->cached.items[names->cached.count - 1] = *name;
    return id_map_put(&names->indexes, key, (uint32_t)names->cached.count - 1) ? 0 : error_no_memory(err);
}

int nsys_names_find(struct nsys_names *names, const struct nsys_record *record, enum name_category category,
                    struct nsys_name *name, struct error *err)
{
    uint64_t key = id_pair(category, record->name_id);
    if (record->name_id == ID_MISSING && record->text.length > 0) {
        struct nsys_text text = strip_counters(record->text);
        key = XXH3_64bits(text.start, text.length) + category;
    }
    uint32_t index = id_map_get(&names->indexes, key);
    if (index == ID_MISSING)
        return cache_name(names, key, record, category, name, err);
    *name = names->cached.items[index];
    return 0;
}

int nsys_names_find_text(struct nsys_names *names, const char *text, enum name_category category,
                         struct nsys_name *name, struct error *err)
{
    struct nsys_record record = {.text = {text, strlen(text)}, .name_id = ID_MISSING};
    return nsys_names_find(names, &record, category, name, err);
}

void nsys_names_free(struct nsys_names *names)
{
    free(names->cached.items);
    id_map_free(&names->indexes);
}
