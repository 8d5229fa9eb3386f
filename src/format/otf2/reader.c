/* Goes through one location's events. */
#include "format/input_reader.h"
#include "format/otf2/events.h"

#include <stdlib.h>

struct otf2_reader {
    struct input_reader front;
    struct otf2_file file;
    struct otf2_interpreter interpreter;
    uint64_t ticks, time; /* the last that was converted, which many events share */
    struct input ahead;   /* for finding where a sample ends */
};

static int time_sample(struct otf2_reader *self, struct event *event, struct error *err)
{
    struct otf2_file ahead = self->file;
    struct otf2_record raw;
    int rc;
    ahead.input = self->ahead;
    input_seek(&ahead.input, input_offset(&self->file.input));
    do
        rc = otf2_read_event(&ahead, &raw, err);
    while (rc == 0 && raw.type != OTF2_END_OF_FILE && !otf2_is_sample(self->interpreter.otf2, raw.type));
    self->ahead = ahead.input;
    if (rc == 0 && raw.type != OTF2_END_OF_FILE) {
        int64_t duration = (int64_t)(otf2_time(&self->interpreter, ahead.place.time) - event->timestamp);
        event->duration = MAX(duration, 0);
    }
    /* The reader itself will come to the damage. */
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static inline int read_record(struct otf2_reader *self, struct event *event, struct error *err)
{
    struct otf2_record raw;
    int rc = otf2_read_event(&self->file, &raw, err);
    if (rc != 0 || (self->front.reader.ended = raw.type == OTF2_END_OF_FILE))
        return rc;
    if (self->file.place.time != self->ticks)
        self->time = otf2_time(&self->interpreter, self->ticks = self->file.place.time);
    event_init(event, TRACEMOUNT_OTHER, self->time);
    if (!otf2_interpret(&self->interpreter, &raw, event))
        return error_no_memory(err);
    if (raw.body.failed)
        return otf2_malformed(&self->file, &raw, err);
    if (self->interpreter.values_given > 0)
        otf2_unread_event(&self->file, &raw);
    return event->kind == TRACEMOUNT_SAMPLE ? time_sample(self, event, err) : 0;
}

static int salvage(struct trace *trace, const char *name, int rc, const struct error *err)
{
    if (rc != ERROR_DAMAGE || !trace->options.salvage)
        return rc;
    report_damage(&trace->report, err->text);
    report_warning(&trace->report, "%s: salvaged the records that can be read", name);
    return 0;
}

static int otf2_next(struct event_reader *reader, struct event *event, struct error *err)
{
    struct otf2_reader *self = (struct otf2_reader *)reader;
    int rc;
    while ((rc = read_record(self, event, err)) != 0 && (rc = salvage(reader->trace, reader->name, rc, err)) == 0)
        if ((reader->ended = !otf2_skip_chunk(&self->file)))
            break;
    return rc;
}

static int otf2_open_reader(struct trace *trace, const struct rank *rank, struct unpacker *saved, size_t largest_read,
                            struct event_reader **opened, struct error *err)
{
    const struct otf2 *otf2 = trace->state;
    struct otf2_reader *self = calloc(1, sizeof *self);
    if (self == nullptr)
        return error_no_memory(err);
    struct otf2_file *file = &self->file;
    struct event_reader *reader = *opened = input_reader_init(&self->front, sizeof *self, &file->input, trace, rank);
    *file = (struct otf2_file){.chunk_size = otf2->anchor.event_chunk_size, .holds_events = true};
    self->interpreter = (struct otf2_interpreter){otf2, &trace->symbols, .viewpoint.rank = rank->rank};
    input_init(&file->input, rank->blob, reader->name, input_reader_restore(saved), largest_read);
    self->ahead = file->input;
    file->place.chunk_end = input_offset(&file->input) + input_reader_restore(saved);
    file->place.events_left = input_reader_restore(saved);
    file->place.time = input_reader_restore(saved);
    file->place.is_big_endian = input_reader_restore(saved) != 0;
    self->interpreter.values_given = (uint8_t)input_reader_restore(saved);
    int rc = 0;
    if (rank->more_count > 0) {
        const struct entry *own = catalog_entry(&trace->catalog, rank->more_entries[0]);
        rc = salvage(trace, own->path, otf2_local_read(&self->interpreter.local, own, &otf2->anchor, err), err);
    }
    self->time = otf2_time(&self->interpreter, self->ticks);
    return rc;
}

static void otf2_save(const struct event_reader *reader, struct buffer *out)
{
    const struct otf2_reader *self = (const struct otf2_reader *)reader;
    const struct otf2_place *place = &self->file.place;
    uint64_t numbers[] = {place->chunk_end - input_offset(&self->file.input), place->events_left, place->time,
                          place->is_big_endian, self->interpreter.values_given};
    input_reader_save(reader, out);
    buffer_pack_numbers(out, numbers, COUNT_OF(numbers));
}

static size_t otf2_footprint(const struct event_reader *reader)
{
    const struct otf2_reader *self = (const struct otf2_reader *)reader;
    return input_reader_footprint(reader) + self->ahead.storage.capacity + self->interpreter.local.footprint +
           self->interpreter.text.capacity;
}

static void otf2_close_reader(struct event_reader *reader)
{
    struct otf2_reader *self = (struct otf2_reader *)reader;
    input_free(&self->ahead);
    otf2_local_free(&self->interpreter.local);
    buffer_free(&self->interpreter.text);
    input_reader_close(reader);
}

static void otf2_describe_thread(const struct event_reader *reader, uint32_t thread,
                                 struct thread_description *description)
{
    (void)thread;
    const struct otf2 *otf2 = reader->trace->state;
    uint8_t type = otf2->definitions.tables[OTF2_LOCATION].all.items[reader->rank->item].type;
    description->is_gpu = type == OTF2_GPU_STREAM;
    description->has_only_marks = type == OTF2_METRIC_SOURCE;
    description->works_between_calls &= !description->is_gpu && !description->has_only_marks;
}

static struct communicator_description otf2_describe_communicator(const struct event_reader *reader, uint32_t id)
{
    const struct otf2_definitions *definitions = &((const struct otf2 *)reader->trace->state)->definitions;
    const struct otf2_definition *comm = otf2_find(definitions, OTF2_COMM, id);
    if (comm == nullptr)
        return (struct communicator_description){.name = ""};
    const struct otf2_definition *group = otf2_find(definitions, OTF2_GROUP, comm->link);
    uint32_t size = group == nullptr ? 0 : group->type == OTF2_OF_SELF ? 1 : group->member_count;
    return (struct communicator_description){otf2_text(definitions, comm->name), size, comm->other != OTF2_UNDEFINED};
}

const struct event_source otf2_events = {.load_names = otf2_load_names,
                                         .open = otf2_open_reader,
                                         .next = otf2_next,
                                         .save = otf2_save,
                                         .consumed = input_reader_consumed,
                                         .footprint = otf2_footprint,
                                         .close = otf2_close_reader,
                                         .describe_communicator = otf2_describe_communicator,
                                         .contents = CONTENT_COLLECTIVES,
                                         .describe_thread = otf2_describe_thread};
