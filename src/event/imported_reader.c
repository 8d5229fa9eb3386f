/* A slice enters at its row, and leaves at its own end. */
#include "event/imported_reader.h"

#include "base/heap.h"
#include "event/duration_check.h"
#include "event/json_members.h"

#include <stdlib.h>

/* Arguments are stored in source order, which is usually a few interleaved sequences in time. */
constexpr size_t MAX_CACHED_BLOCKS = 16;

struct open_slice {
    int64_t end, duration;
    uint64_t row_index;
    const struct symbol *symbol;
    uint32_t thread;
};

struct cached_block {
    uint64_t start;
    struct buffer bytes;
};

struct imported_reader {
    struct event_reader reader;
    struct import_store *store;
    const struct block_list *blocks;
    struct block_list own_blocks;
    struct import_trailer trailer;
    struct buffer footer; /* the track table, the duration cuts and the damage */
    struct buffer rows;
    size_t block_index;          /* of `rows`, among the blocks of rows */
    uint64_t row_index;          /* of the next row */
    bool has_entered;            /* that row has a second event, which is next */
    const struct event_row *row; /* of the latest event */
    struct event_row matching;   /* the ROW_MATCHING before it, if that is a collective */
    ARRAY(struct open_slice) open;
    ARRAY(struct cached_block) argument_blocks; /* the most recently used first */
    struct buffer joined_values;
};

static inline bool leaves_before(nullptr_t, const struct open_slice *a, const struct open_slice *b)
{
    return a->end != b->end ? a->end < b->end : a->row_index > b->row_index;
}

static inline void leave_slice(struct imported_reader *self, struct event *event)
{
    const struct open_slice *slice = self->open.items;
    event_init(event, TRACEMOUNT_LEAVE, (uint64_t)slice->end);
    event->thread = slice->thread;
    event->symbol = slice->symbol;
    event->duration = slice->duration;
    heap_pop(&self->open, leaves_before, nullptr);
}

static inline void add_number(struct event *event, const char *key, int64_t number)
{
    if (number != ABSENT)
        event_add_field(event, key, FIELD_UNSIGNED, (uint64_t)number);
}

static inline void add_text(struct event *event, const char *key, const struct symbol *text)
{
    if (text != nullptr)
        event_add_text(event, key, text->name, strlen(text->name));
}

static inline int enter_slice(struct imported_reader *self, const struct event_row *row, struct event *event,
                              struct error *err)
{
    struct open_slice slice = {0, row->duration, self->row_index, event->symbol, event->thread};
    bool is_endless = row->duration == ENDLESS || ckd_add(&slice.end, row->time, row->duration);
    event->kind = TRACEMOUNT_ENTER;
    event->call.work = row->work;
    event->call.is_operator = row->is_operator;
    event->call.duration = is_endless ? ABSENT : row->duration;
    event->call.step = row->kind == ROW_STEP ? row->first : ABSENT;
    event->call.correlation = row->kind == ROW_SLICE ? row->first : ABSENT;
    event->call.inputs = row->kind == ROW_SLICE && row->is_operator ? row->second : ABSENT;
    if (row->kind <= ROW_STEP) {
        event->bytes = row->is_operator ? ABSENT : row->second;
        add_number(event, row->kind == ROW_STEP ? "step" : "correlation", row->first);
    }
    if (is_endless)
        return 0;
    if (self->open.count < self->open.capacity)
        self->open.count++;
    else if (array_push(&self->open) == nullptr)
        return error_no_memory(err);
    self->open.items[self->open.count - 1] = slice;
    heap_sift_up(&self->open, leaves_before, nullptr);
    return 0;
}

static void describe_mpi_row(const struct imported_reader *self, const struct event_row *row, struct event *event)
{
    event->bytes = row->second;
    if (row->kind != ROW_BLOCKING) {
        event->kind = row->kind == ROW_SEND ? TRACEMOUNT_SEND : TRACEMOUNT_RECV;
        event->symbol = nullptr;
        event->channel = (uint64_t)row->first;
        event->peer = row->peer;
        add_number(event, "tag", row->tag);
        return;
    }
    event->kind = TRACEMOUNT_COLLECTIVE;
    event->duration = self->matching.first;
    event->peer = self->matching.peer;
    event->collective.kind = COLLECTIVE_BLOCKING;
    event->collective.overlap = (uint64_t)self->matching.second;
    add_number(event, "received", row->first);
    add_number(event, "comm", event->collective.communicator = self->matching.communicator);
}

static inline void describe_row(const struct imported_reader *self, const struct event_row *row, struct event *event)
{
    if (row->kind >= ROW_BLOCKING && row->kind <= ROW_RECEIVE) {
        describe_mpi_row(self, row, event);
        return;
    }
    const struct symbol *text = symbols_get(self->store->symbols, row->text_id);
    switch (row->kind) {
    case ROW_IO:
        event->kind = TRACEMOUNT_IO;
        event->duration = row->duration;
        event->io.is_call = true;
        event->bytes = row->second;
        add_number(event, "handle", row->first);
        add_text(event, "file", event->io.file = text);
        break;
    case ROW_COLLECTIVE:
        event->kind = TRACEMOUNT_COLLECTIVE;
        event->duration = row->duration;
        event->collective.kind = COLLECTIVE_QUEUED;
        event->collective.group = text;
        uint64_t first_rank = event->cycle * self->trailer.worker_stride;
        event->collective.members = (uint64_t)self->matching.first + first_rank;
        event->collective.sequence = self->matching.second;
        event->collective.peer = self->matching.peer != ABSENT ? self->matching.peer + (int64_t)first_rank : ABSENT;
        event->bytes = row->second;
        add_number(event, "received", event->collective.received_bytes = row->first);
        add_number(event, "ranks",
                   event->collective.group_size = row->group_size > 0 ? (int64_t)row->group_size : ABSENT);
        add_text(event, "comm", text);
        break;
    case ROW_COUNTER:
        event->kind = TRACEMOUNT_COUNTER;
        event_add_field(event, "value", row->value_type, (uint64_t)row->first);
        add_text(event, "series", text);
        break;
    case ROW_MARK:
        event->duration = row->phase == 'X' ? row->duration : ABSENT;
        event->call.work = row->work;
        break;
    default:
        event->kind = TRACEMOUNT_OTHER;
        event->duration = row->phase == 'e' ? row->second : ABSENT;
        event_add_text(event, "phase", &row->phase, 1);
        add_number(event, "id", row->first);
    }
}

static inline int load_row(struct imported_reader *self, struct error *err)
{
    size_t index = self->row_index / ROWS_PER_BLOCK;
    if (index != self->block_index) {
        int rc = block_list_get_rows(self->store->blocks, self->blocks, self->trailer.first_row_block + index,
                                     sizeof(struct event_row), &self->rows, err);
        self->block_index = rc == 0 ? index : SIZE_MAX;
        if (rc != 0)
            return rc;
    }
    struct event_row *row = (struct event_row *)(void *)self->rows.data + self->row_index % ROWS_PER_BLOCK;
    size_t cut_count = self->trailer.cut_count;
    if (cut_count > 0)
        apply_duration_cut(self->footer.data + self->footer.length - self->trailer.damage_length -
                               cut_count * sizeof(struct duration_cut),
                           cut_count, self->row_index, row);
    self->row = row;
    return 0;
}

/* Metadata belongs to the first thread if its own has no events. A flow there is dropped. */
static inline uint32_t get_thread(const struct imported_reader *self, const struct event_row *row)
{
    uint32_t thread = track_table_get_thread(self->footer.data, row->track);
    return thread == ID_MISSING && row->phase == 'M' && self->trailer.start_time <= self->trailer.end_time ? 0 : thread;
}

static inline int read_row(struct imported_reader *self, struct event *event, struct error *err)
{
    const struct event_row *row = self->row;
    bool is_metadata = row->kind == ROW_VIEWER_ONLY && row->phase == 'M';
    event_init(event, TRACEMOUNT_MARK, (uint64_t)(is_metadata ? self->trailer.start_time : row->time));
    event->thread = get_thread(self, row);
    event->symbol = symbols_get(self->store->symbols, row->symbol_id);
    event->cycle = (uint32_t)(row->order >> ORDER_BITS);
    if (!self->has_entered && !row_is_communication(row)) {
        int64_t duration = row->kind == ROW_OTHER ? MAX(row->second, 0) : row->duration;
        event->original.phase = row->phase;
        event->original.duration =
            duration != ENDLESS ? duration : (int64_t)((uint64_t)self->trailer.end_time - (uint64_t)row->time);
    }
    if (row->kind <= ROW_IO && !self->has_entered)
        return enter_slice(self, row, event, err);
    describe_row(self, row, event);
    return 0;
}

int imported_reader_next(struct event_reader *reader, struct event *event, struct error *err)
{
    struct imported_reader *self = (struct imported_reader *)reader;
    int rc = 0;
    while (self->row_index < self->trailer.row_count && (rc = load_row(self, err)) == 0 &&
           (self->row->kind == ROW_MATCHING ||
            (self->row->kind == ROW_VIEWER_ONLY &&
             (reader->skips_viewer_events || get_thread(self, self->row) == ID_MISSING)))) {
        self->matching = *self->row;
        self->row_index++;
    }
    if (rc != 0)
        return rc;
    const struct event_row *row = self->row_index < self->trailer.row_count ? self->row : nullptr;
    if (self->open.count > 0 &&
        (row == nullptr || (self->open.items->end <= row->time && !self->has_entered && !row_is_collective(row)))) {
        leave_slice(self, event);
    } else if (row != nullptr) {
        rc = read_row(self, event, err);
        self->has_entered = row->kind == ROW_IO && !self->has_entered;
        self->row_index += !self->has_entered;
    } else if (self->trailer.damage_length > 0) {
        rc = err->code = ERROR_DAMAGE;
        memcpy(err->text, self->footer.data + self->footer.length - self->trailer.damage_length,
               self->trailer.damage_length);
    } else {
        reader->ended = true;
    }
    return rc;
}

static int find_arguments(struct imported_reader *self, uint64_t order, struct event_arguments *arguments,
                          struct error *err)
{
    auto cache = &self->argument_blocks;
    uint64_t offset = order & ((UINT64_C(1) << ORDER_BITS) - 1);
    size_t slot = 0;
    while (slot < cache->count && offset - cache->items[slot].start >= cache->items[slot].bytes.length)
        slot++;
    if (slot == cache->count) {
        if (slot < MAX_CACHED_BLOCKS && array_push(cache) == nullptr)
            return error_no_memory(err);
        struct cached_block *oldest = &cache->items[slot = cache->count - 1];
        size_t index = block_list_find_block(self->blocks, offset);
        int rc = block_list_get(self->store->blocks, self->blocks, index, &oldest->bytes, err);
        if (rc != 0)
            return rc;
        oldest->start = block_list_get_block(self->blocks, index).end - oldest->bytes.length;
    }
    struct cached_block block = cache->items[slot];
    memmove(cache->items + 1, cache->items, slot * sizeof block);
    cache->items[0] = block;
    const char *values = (const char *)block.bytes.data + (offset - block.start);
    size_t length = strlen(values);
    *arguments = (struct event_arguments){{values, length}, {values + length + 1, strlen(values + length + 1)}};
    return 0;
}

int imported_reader_get_arguments(struct event_reader *reader, struct event_arguments *arguments, struct error *err)
{
    struct imported_reader *self = (struct imported_reader *)reader;
    struct event_arguments end;
    int rc = find_arguments(self, self->row->order, arguments, err);
    if (rc != 0 || self->row->kind != ROW_PAIRED_SLICE || self->row->first == ABSENT ||
        (rc = find_arguments(self, (uint64_t)self->row->first, &end, err)) != 0)
        return rc;
    struct buffer *joined = &self->joined_values;
    joined->length = 0;
    json_members_merge(joined, arguments->values, end.values);
    arguments->values = (struct json_text){buffer_string(joined), joined->length};
    return joined->failed ? error_no_memory(err) : 0;
}

int imported_reader_get_operator_inputs(struct event_reader *reader, int64_t handle, struct operator_inputs *inputs,
                                        struct error *err)
{
    struct event_arguments strings = {};
    int rc = find_arguments((struct imported_reader *)reader, (uint64_t)handle, &strings, err);
    *inputs = (struct operator_inputs){strings.values, strings.attributes};
    return rc;
}

/* Every process sorts the rows the same way, so their indexes can be saved. */
void imported_reader_save(const struct event_reader *reader, struct buffer *out)
{
    const struct imported_reader *self = (const struct imported_reader *)reader;
    buffer_pack_numbers(out, (uint64_t[]){self->row_index, self->has_entered, self->open.count}, 3);
    ARRAY_EACH(slice, &self->open)
        buffer_pack_number(out, self->row_index - slice->row_index);
}

static int restore_checkpoint(struct imported_reader *self, struct unpacker *saved, struct error *err)
{
    uint64_t row_index = unpack_number(saved);
    bool has_entered = unpack_number(saved);
    int rc = 0;
    for (uint64_t open_count = unpack_number(saved); rc == 0 && open_count > 0; open_count--) {
        struct event ignored;
        self->row_index = row_index - unpack_number(saved);
        if (saved->failed || self->row_index >= self->trailer.row_count)
            return error_set(err, EIO, "%s: a checkpoint does not fit the file", self->reader.name);
        if ((rc = load_row(self, err)) == 0)
            rc = read_row(self, &ignored, err);
    }
    self->row_index = row_index;
    self->has_entered = has_entered;
    return rc;
}

static int load_footer(struct imported_reader *self, struct error *err)
{
    int rc = block_list_get_rows(self->store->blocks, self->blocks, self->blocks->blocks.count - 1,
                                 sizeof(struct event_row), &self->rows, err);
    if (rc != 0)
        return rc;
    size_t end = self->rows.length - sizeof self->trailer;
    memcpy(&self->trailer, self->rows.data + end, sizeof self->trailer);
    size_t start = self->trailer.row_count % ROWS_PER_BLOCK * sizeof(struct event_row);
    self->block_index = self->trailer.row_count / ROWS_PER_BLOCK;
    buffer_append(&self->footer, self->rows.data + start, end - start);
    return self->footer.failed ? error_no_memory(err) : 0;
}

int imported_reader_open(struct import_store *store, struct event_reader identity, size_t rank_index,
                         bool with_arguments, struct unpacker *saved, struct event_reader **reader, struct error *err)
{
    struct imported_reader *self = malloc(sizeof *self);
    if (self == nullptr)
        return error_no_memory(err);
    *self = (struct imported_reader){.reader = identity, .store = store};
    self->reader.leaves_by_name = true;
    *reader = &self->reader;
    int rc = import_store_get(store, *reader, rank_index, with_arguments, &self->own_blocks, &self->blocks, err);
    return rc == 0 && (rc = load_footer(self, err)) == 0 && saved != nullptr ? restore_checkpoint(self, saved, err)
                                                                             : rc;
}

uint64_t imported_reader_get_consumed(const struct event_reader *reader)
{
    return ((const struct imported_reader *)reader)->row_index * sizeof(struct event_row);
}

size_t imported_reader_get_footprint(const struct event_reader *reader)
{
    const struct imported_reader *self = (const struct imported_reader *)reader;
    size_t size = sizeof *self + self->footer.capacity + self->rows.capacity + self->joined_values.capacity;
    ARRAY_EACH(block, &self->argument_blocks)
        size += block->bytes.capacity;
    return size + self->open.capacity * sizeof(struct open_slice);
}

void imported_reader_close(struct event_reader *reader)
{
    struct imported_reader *self = (struct imported_reader *)reader;
    ARRAY_EACH(block, &self->argument_blocks)
        buffer_free(&block->bytes);
    block_list_free(self->store->blocks, &self->own_blocks);
    free(self->argument_blocks.items);
    free(self->open.items);
    buffer_free(&self->footer);
    buffer_free(&self->rows);
    buffer_free(&self->joined_values);
    free(self);
}

void imported_reader_describe_thread(const struct event_reader *reader, uint32_t thread,
                                     struct thread_description *description)
{
    track_table_describe(((const struct imported_reader *)reader)->footer.data, thread, description);
}

struct communicator_description imported_reader_describe_communicator(const struct event_reader *reader, uint32_t id)
{
    return (struct communicator_description){id == WORLD_COMMUNICATOR ? "MPI_COMM_WORLD" : "",
                                             .size = ((const struct imported_reader *)reader)->row->group_size};
}

struct job_description imported_reader_describe_job(const struct event_reader *reader)
{
    return ((const struct imported_reader *)reader)->trailer.job;
}
