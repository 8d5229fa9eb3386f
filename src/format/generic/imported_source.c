#include "format/generic/imported_source.h"

#include "event/imported_reader.h"

static int open_imported(struct trace *trace, const struct rank *rank, bool with_arguments, struct unpacker *saved,
                         struct event_reader **reader, struct error *err)
{
    struct imported_state *state = trace->state;
    struct event_reader identity = {trace, rank, .name = catalog_entry(&trace->catalog, rank->entry)->path,
                                    .rank_number = rank_is_numbered(rank) ? (int64_t)rank->rank : ABSENT};
    return imported_reader_open(&state->imports, identity, rank->item, with_arguments, saved, reader, err);
}

static int open_reader(struct trace *trace, const struct rank *rank, struct unpacker *saved, size_t,
                       struct event_reader **reader, struct error *err)
{
    return open_imported(trace, rank, false, saved, reader, err);
}

static int open_with_arguments(struct trace *trace, const struct rank *rank, struct unpacker *saved, size_t,
                               struct event_reader **reader, struct error *err)
{
    return open_imported(trace, rank, true, saved, reader, err);
}

const struct event_source IMPORTED_EVENTS = {.open = open_reader,
                                             .open_with_arguments = open_with_arguments,
                                             IMPORTED_READER_METHODS,
                                             .contents = CONTENT_STEPS | CONTENT_COLLECTIVES};
