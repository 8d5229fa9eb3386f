/* A stream of several processes as one file for each: its records unchanged, under time and process lines of its own.
 */
#include "format/otf/lines.h"
#include "format/otf/otf.h"
#include "io/task.h"
#include "table/demux.h"

#include <stdlib.h>

enum {
    LINES_PER_STEP = 1 << 15,
    LONGEST_STAMP = 32
};

/* In a scan's place. */
enum {
    STATE_TIME,
    STATE_PROCESS
};

struct shared_stream {
    struct list link;
    struct recipe recipe;
    struct trace *trace;
    uint32_t entry;
    const struct otf_member *members;
    struct id_map outputs; /* from a process to its position among the members */
    struct demux *demux;
    struct stream files[];
};

struct split {
    struct producer producer;
    struct shared_stream *stream;
    uint32_t output;
    struct demux_reader reader;
    uint64_t time; /* the last that was written, plus 1 */
};

static char *write_hex(char *at, uint64_t number)
{
    int digits = (67 - __builtin_clzll(number | 1)) / 4;
    for (int i = digits - 1; i >= 0; i--, number /= 16)
        at[i] = "0123456789abcdef"[number % 16];
    at[digits] = '\n';
    return at + digits + 1;
}

void otf_append_stamp(struct buffer *out, uint64_t time, uint32_t process)
{
    char *room = (char *)buffer_room(out, LONGEST_STAMP);
    if (room == nullptr)
        return;
    char *at = write_hex(room, time);
    *at++ = '*';
    out->length += (size_t)(write_hex(at, process) - room);
}

/* A bin's note is the last time that it was given, plus 1. */
static int scan(void *context, struct scan_position *place, struct demux_batch *bins, struct error *err)
{
    const struct shared_stream *stream = context;
    const struct entry *file = catalog_entry(&stream->trace->catalog, stream->entry);
    uint64_t *state = place->state, number;
    uint32_t output = id_map_get(&stream->outputs, state[STATE_PROCESS]);
    struct input input;
    input_init(&input, file->blob, file->path, place->offset, 256 * KIB);
    struct line line;
    enum otf_line_kind kind;
    int rc = 0;
    for (size_t count = 1; !demux_batch_is_full(bins) && (rc = otf_next_line(&input, &line, &kind, &number, err)) == 0;
         count++) {
        if ((place->ended = kind == OTF_LINE_END) || (count % LINES_PER_STEP == 0 && (rc = task_step(err)) != 0))
            break;
        size_t length = kind == OTF_LINE_RECORD ? (size_t)(line.end - line.start) : 0;
        struct demux_bin *bin = length > 0 && output != ID_MISSING
                                    ? demux_batch_get_bin(bins, output, length + LONGEST_STAMP / 2)
                                    : nullptr;
        if (kind == OTF_LINE_TIME) {
            state[STATE_TIME] = number;
        } else if (kind == OTF_LINE_PROCESS) {
            output = id_map_get(&stream->outputs, state[STATE_PROCESS] = number);
        } else if (bin != nullptr) {
            if (bin->note != state[STATE_TIME] + 1 || bin->records.length == 0)
                otf_append_stamp(&bin->records, state[STATE_TIME], (uint32_t)state[STATE_PROCESS]);
            bin->note = state[STATE_TIME] + 1;
            buffer_append(&bin->records, line.start, length);
            buffer_append(&bin->records, "\n", 1);
        }
    }
    place->offset = input_offset(&input);
    input_free(&input);
    return rc;
}

/* Every chunk starts with a time, which goes if the one before ended with it: where chunks end must not show. */
static void join_chunk(struct split *split, struct buffer *out, size_t start)
{
    char *chunk = (char *)out->data + start, *end = (char *)out->data + out->length;
    const char *at = chunk, *last_star = end;
    uint64_t first_time = otf_number(&at);
    do
        last_star = memrchr(chunk, '*', (size_t)(last_star - chunk));
    while (last_star[-1] != '\n');
    const char *last_time = last_star - 1;
    while (last_time > chunk && last_time[-1] != '\n')
        last_time--;
    bool repeats = first_time + 1 == split->time && split->time != 0;
    split->time = otf_number(&last_time) + 1;
    if (repeats) {
        const char *records = (char *)memchr(at + 1, '\n', (size_t)(end - at - 1)) + 1;
        memmove(chunk, records, (size_t)(end - records));
        out->length -= (size_t)(records - chunk);
    }
}

static int split_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct split *split = CONTAINER_OF(producer, struct split, producer);
    struct checkpoint *at = &producer->stateless;
    size_t start = out->length;
    int rc = 0;
    while (rc == 0 && !producer->ended && out->length - start < want) {
        size_t before = out->length;
        rc = demux_read(split->stream->demux, split->output, &split->reader, out, &producer->ended, err);
        uint8_t *slack = buffer_room(out, sizeof(uint64_t));
        if (slack == nullptr)
            return error_no_memory(err);
        memset(slack, 0, sizeof(uint64_t));
        if (out->length > before)
            join_chunk(split, out, before);
    }
    /* OTF's tools reject a whole trace for one empty file. */
    if (producer->ended && at->offset == 0 && out->length == start)
        otf_append_stamp(out, 0, split->stream->members[split->output].process);
    at->offset += out->length - start;
    at->input = split->reader.offset;
    at->kind = (uint32_t)split->reader.batch;
    at->detail = split->time;
    return rc;
}

static void split_save(struct producer *producer, struct checkpoint *checkpoint)
{
    *checkpoint = producer->stateless;
}

static size_t split_footprint(const struct producer *producer)
{
    return sizeof(struct split) + CONTAINER_OF(producer, struct split, producer)->reader.filtered.capacity;
}

static void split_close(struct producer *producer)
{
    struct split *split = CONTAINER_OF(producer, struct split, producer);
    buffer_free(&split->reader.filtered);
    free(split);
}

static int open_split(struct recipe *recipe, uint32_t output, const struct checkpoint *from, struct producer **producer,
                      struct error *err)
{
    static const struct producer_type type = {
        .produce = split_produce, .close = split_close, .footprint = split_footprint, .save = split_save};
    struct split *split = malloc(sizeof *split);
    if (split == nullptr)
        return error_no_memory(err);
    struct checkpoint at = from != nullptr ? *from : (struct checkpoint){0};
    *split = (struct split){.producer = {.type = &type, .stateless = at},
                            .stream = CONTAINER_OF(recipe, struct shared_stream, recipe),
                            .output = output,
                            .reader = {.batch = at.kind, .offset = at.input},
                            .time = at.detail};
    *producer = &split->producer;
    return 0;
}

static int identify_split(struct recipe *recipe, uint32_t output, struct index_key *key, struct error *err)
{
    struct shared_stream *stream = CONTAINER_OF(recipe, struct shared_stream, recipe);
    return catalog_part_key(&stream->trace->catalog, stream->entry, stream->members[output].process, key, err);
}

int otf_split(struct otf *otf, struct otf_member *members, uint32_t count, struct error *err)
{
    struct trace *trace = otf->trace;
    struct shared_stream *stream = calloc(1, sizeof *stream + count * sizeof stream->files[0]);
    if (stream == nullptr)
        return error_no_memory(err);
    list_append(&otf->shared_streams, &stream->link);
    stream->recipe = (struct recipe){
        .pool = trace->pool, .open = open_split, .identify = trace->options.salvage ? nullptr : identify_split};
    stream->trace = trace;
    stream->entry = members->entry;
    stream->members = members;
    stream->demux = demux_new(&(struct demux_options){.budget = stream_pool_budget(trace->pool),
                                                      .spill = trace->spill,
                                                      .outputs = count,
                                                      .start = {.state = {[STATE_PROCESS] = UINT64_MAX}},
                                                      .scan = scan,
                                                      .context = stream});
    bool made = stream->demux != nullptr;
    for (uint32_t output = 0; made && output < count; output++) {
        stream_init(&stream->files[output], &stream->recipe, output);
        members[output].blob = &stream->files[output].blob;
        made = id_map_put(&stream->outputs, members[output].process, output);
    }
    return made ? 0 : error_no_memory(err);
}

void otf_free_splits(struct otf *otf)
{
    for (struct list *link = otf->shared_streams.next; link != &otf->shared_streams;) {
        struct shared_stream *stream = CONTAINER_OF(link, struct shared_stream, link);
        link = link->next;
        demux_free(stream->demux);
        id_map_free(&stream->outputs);
        free(stream);
    }
    list_init(&otf->shared_streams);
}
