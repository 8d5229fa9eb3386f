/* Ways to add rows that the converter and the joins of MPI's and NCCL's calls have in common. */
#pragma once

#include "event/importer.h"

struct queued_collective {
    uint32_t operation_id, group_id; /* symbols; the second may be 0 */
    uint64_t members;                /* tells groups of one name apart, or 0 */
    uint32_t group_size;             /* or 0 */
    int32_t peer;                    /* this and the rest may be ABSENT */
    int64_t bytes, received_bytes;
};

static inline int add_collective_rows(struct importer *importer, struct event_row *matching,
                                      struct event_row *collective, struct error *err)
{
    int rc = importer_add(importer, matching, &(struct event_arguments){}, err);
    return rc != 0 ? rc : importer_add(importer, collective, &(struct event_arguments){}, err);
}

/* `slice` has the times and the track of a slice that was added before. */
static inline int add_queued_collective(struct importer *importer, struct event_row slice,
                                        const struct queued_collective *collective, struct error *err)
{
    slice.symbol_id = collective->operation_id;
    struct event_row matching = slice;
    matching.kind = ROW_MATCHING;
    matching.first = (int64_t)collective->members;
    matching.second = ABSENT;
    matching.peer = collective->peer;
    slice.kind = ROW_COLLECTIVE;
    slice.first = collective->received_bytes;
    slice.second = collective->bytes;
    slice.text_id = collective->group_id;
    slice.group_size = collective->group_size;
    return add_collective_rows(importer, &matching, &slice, err);
}

/* Appends a member of a JSON object, unless the value is ABSENT. */
static inline void append_argument(struct buffer *values, const char *key, int64_t value)
{
    if (value != ABSENT)
        buffer_printf(values, ",\"%s\":%" PRId64, key, value);
}

static inline int add_row_with_values(struct importer *importer, struct event_row *row, const struct buffer *values,
                                      struct error *err)
{
    struct event_arguments arguments = {.values = {(const char *)values->data, values->length}};
    return values->failed ? error_no_memory(err) : importer_add(importer, row, &arguments, err);
}
