/* An .hpctrace's records as samples, each lasting until the next. */
#include "base/bytes.h"
#include "format/hpctoolkit/hpctoolkit.h"
#include "format/input_reader.h"

#include <stdlib.h>

enum {
    FIRST_GPU_THREAD = 500
};
/* The version does not give the unit. As nanoseconds this would be 1973. */
static const uint64_t LATEST_MICROSECOND = UINT64_C(100000000000000000);

struct sample_reader {
    struct input_reader front;
    struct input input;
    const struct contexts *contexts;
    size_t record_size;
    uint64_t tick; /* in nanoseconds; 0 until the first record shows it */
};

static int load_contexts(struct trace *trace, struct error *err)
{
    struct hpctoolkit *database = trace->state;
    struct contexts *contexts = &database->contexts;
    const struct entry *meta = database->is_trace_db ? catalog_home_file(&trace->catalog, "meta.db") : nullptr;
    const struct entry *xml = catalog_home_file(&trace->catalog, "experiment.xml");
    contexts_free(contexts);
    contexts->symbols = &trace->symbols;
    int rc = meta != nullptr  ? contexts_read_meta(contexts, meta, err)
             : xml != nullptr ? contexts_read_xml(contexts, xml, err)
                              : 0;
    contexts->tick = database->is_trace_db ? 1 : contexts->tick;
    const struct frame *idle =
        symbols_lone_frame(&trace->symbols, symbols_intern(&trace->symbols, "<no activity>", ""));
    if ((rc = hpctoolkit_salvage(database, rc, err)) != 0 || id_map_get(&contexts->positions, 0) != ID_MISSING)
        return rc;
    return idle != nullptr ? contexts_add(contexts, 0, idle, err) : error_no_memory(err);
}

static int next_sample(struct event_reader *reader, struct event *event, struct error *err)
{
    struct sample_reader *self = (struct sample_reader *)reader;
    struct input *input = &self->input;
    size_t size = self->record_size;
    int rc = input_want(input, 2 * size, err);
    if (rc != 0 || (reader->ended = input_available(input) == 0))
        return rc;
    if (input_available(input) < size)
        return error_damage(err, input->name, input_offset(input), "%s ends inside a record", reader->rank->name);
    uint64_t time = load_be64(input->next), tick = self->tick;
    uint32_t id = load_be32(input->next + 8), position = id_map_get(&self->contexts->positions, id);
    if (tick == 0)
        tick = self->tick = time < LATEST_MICROSECOND ? 1000 : 1;
    input->next += size;
    event_init(event, TRACEMOUNT_SAMPLE, time * tick);
    if (input_available(input) >= size)
        event->duration = MAX((int64_t)((load_be64(input->next) - time) * tick), 0);
    struct symbols *symbols = self->contexts->symbols;
    event->stack = position != ID_MISSING ? self->contexts->stacks.items[position]
                                          : symbols_lone_frame(symbols, symbols_for_id(symbols, "context", id));
    if (event->stack == nullptr)
        return error_no_memory(err);
    event->symbol = event->stack->symbol;
    return 0;
}

static int open_samples(struct trace *trace, const struct rank *rank, struct unpacker *saved, size_t largest_read,
                        struct event_reader **opened, struct error *err)
{
    struct sample_reader *self = calloc(1, sizeof *self);
    if (self == nullptr)
        return error_no_memory(err);
    struct event_reader *reader = *opened = input_reader_init(&self->front, sizeof *self, &self->input, trace, rank);
    const struct hpctoolkit *database = trace->state;
    struct blob *blob = rank->blob;
    self->contexts = &database->contexts;
    input_init(&self->input, blob, reader->name, input_reader_restore(saved), largest_read);
    self->tick = saved != nullptr ? unpack_number(saved) : database->contexts.tick;
    /* A killed run can leave a file with nothing in it. */
    char first;
    size_t got;
    int rc = blob_read(blob, 0, &first, 1, &got, err);
    struct hpctrace_layout layout;
    if (rc != 0 || (reader->ended = got == 0) || (rc = hpctrace_read_layout(blob, reader->name, &layout, err)) != 0)
        return rc;
    /* hpcprof sorts a GPU stream only when it writes trace.db. */
    reader->unordered = !database->is_trace_db && (layout.is_gpu || rank->thread >= FIRST_GPU_THREAD);
    self->record_size = layout.record_size;
    if (saved == nullptr)
        input_seek(&self->input, layout.header_size);
    return 0;
}

static void describe_thread(const struct event_reader *reader, uint32_t thread, struct thread_description *description)
{
    (void)thread;
    description->is_gpu |= reader->unordered;
}

static void save_samples(const struct event_reader *reader, struct buffer *out)
{
    input_reader_save(reader, out);
    buffer_pack_number(out, ((const struct sample_reader *)reader)->tick);
}

const struct event_source hpctoolkit_events = {
    .load_names = load_contexts,
    .open = open_samples,
    .next = next_sample,
    .save = save_samples,
    .consumed = input_reader_consumed,
    .footprint = input_reader_footprint,
    .close = input_reader_close,
    .describe_thread = describe_thread,
};
