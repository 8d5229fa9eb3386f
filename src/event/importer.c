#include "event/importer.h"

#include "event/duration_check.h"
#include "event/track_roles.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* The sorters' base capacity, a merge, and a parser's input. */
constexpr size_t IMPORT_MEMORY = 4 * MIB;
constexpr size_t ARGUMENT_BLOCK_SIZE = 16 * KIB;
constexpr size_t MAX_CACHED_INPUTS = 8192;
constexpr uint32_t MAX_OPEN_EVENTS = DEPTH_LIMIT / 4;

/* In a file that starts before this, time 0 is a true time. */
constexpr int64_t MAX_TRUE_START = SECOND;

static const struct time_span NO_SPAN = {INT64_MAX, INT64_MIN};

struct unpaired_row {
    uint64_t pair_key;
    struct event_row row;
};

struct import_request {
    struct import_store *store;
    const struct event_reader *reader;
    struct block_list *blocks;
    bool with_arguments;
};

/* Converts a row's time and duration to sort keys, or back. */
static inline void toggle_keys(struct event_row *row)
{
    row->time ^= INT64_MIN;
    row->duration = ~row->duration;
}

static inline struct event_row decode_row(const struct event_row *keyed)
{
    struct event_row row = *keyed;
    toggle_keys(&row);
    return row;
}

static inline int64_t shift_time(int64_t time, uint64_t shift)
{
    return (int64_t)((uint64_t)time + shift);
}

/* In place, since a copy of a row that was just changed stalls the CPU. */
static inline int add_keyed_row(struct external_sorter *sorter, struct event_row *row, struct error *err)
{
    toggle_keys(row);
    int rc = external_sorter_add(sorter, row, err);
    toggle_keys(row);
    return rc;
}

/* The row's time is relative to the first file's base. */
static inline int sort_row(struct importer *importer, struct event_row *row, struct error *err)
{
    if (row->kind == ROW_VIEWER_ONLY && row->phase == 'M')
        row->time = INT64_MIN;
    if (row->kind != ROW_OTHER || !phase_is_paired(row->phase))
        return add_keyed_row(&importer->sorted, row, err);
    bool is_async = row->phase == 'b' || row->phase == 'e';
    struct unpaired_row unpaired = {is_async ? (uint64_t)row->second | UINT64_C(1) << 63 : row->track, *row};
    toggle_keys(&unpaired.row);
    return external_sorter_add(&importer->unpaired, &unpaired, err);
}

static int flush_arguments(struct importer *importer, struct error *err)
{
    return block_list_append(importer->store->blocks, importer->blocks, &importer->block, 0, err);
}

/* Both strings lie in one block. */
static int store_strings(struct importer *importer, struct json_text first, struct json_text second, struct error *err)
{
    buffer_append(&importer->block, first.text, first.length);
    buffer_append(&importer->block, "", 1);
    buffer_append(&importer->block, second.text, second.length);
    buffer_append(&importer->block, "", 1);
    return importer->block.length >= ARGUMENT_BLOCK_SIZE ? flush_arguments(importer, err) : 0;
}

/* A row's position is then the offset of its two strings. */
static int store_arguments(struct importer *importer, const struct event_arguments *arguments, struct error *err)
{
    importer->position += arguments->values.length + arguments->attributes.length + 1;
    return store_strings(importer, arguments->values, arguments->attributes, err);
}

/* Inputs are no symbols, since dynamic shapes make their number unbounded. Only recent ones are deduplicated. */
int importer_add_operator_inputs(struct importer *importer, struct event_row *row, const struct operator_inputs *inputs,
                                 struct error *err)
{
    uint64_t hash =
        XXH3_64bits(inputs->dims.text, inputs->dims.length) * 3 + XXH3_64bits(inputs->types.text, inputs->types.length);
    uint32_t cached = id_map_get(&importer->input_offsets, hash);
    if (cached != ID_MISSING) {
        row->second = (int64_t)(importer->input_base + cached);
        return 0;
    }
    uint64_t offset = block_list_get_size(importer->blocks) + importer->block.length;
    if (importer->input_offsets.count == MAX_CACHED_INPUTS || offset - importer->input_base >= ID_MISSING) {
        id_map_free(&importer->input_offsets);
        importer->input_base = offset;
    }
    row->second = (int64_t)offset;
    return id_map_put(&importer->input_offsets, hash, (uint32_t)(offset - importer->input_base))
               ? store_strings(importer, inputs->dims, inputs->types, err)
               : error_no_memory(err);
}

int importer_add(struct importer *importer, struct event_row *row, const struct event_arguments *arguments,
                 struct error *err)
{
    row->order = (uint64_t)importer->file_index << ORDER_BITS | importer->position++;
    int rc = importer->wants_arguments ? store_arguments(importer, arguments, err) : 0;
    if (rc != 0)
        return rc;
    if (row->kind <= ROW_IO || (row->kind == ROW_OTHER && (row->phase == 'B' || row->phase == 'E'))) {
        struct track *track = &importer->tracks.all.items[row->track];
        importer->has_shared_track |= track->has_slices && track->file_index != importer->file_index;
        if (row->work != WORK_NONE && !row->may_be_untimed)
            importer->device_span = (struct time_span){MIN(importer->device_span.start, row->time),
                                                       MAX(importer->device_span.end, row->time)};
        track->file_index = importer->file_index;
        track->has_slices = true;
        track->is_gpu |= row->is_on_gpu;
    }
    if (!row->may_be_untimed && row->kind != ROW_VIEWER_ONLY)
        importer->earliest_time = MIN(importer->earliest_time, row->time);
    /* A file's base and its earliest time are known only at its end. */
    return importer->file_index > 0 || row->may_be_untimed ? add_keyed_row(&importer->pending, row, err)
                                                           : sort_row(importer, row, err);
}

void importer_add_damage(struct importer *importer, const struct error *damage)
{
    report_damage(importer->store->report, damage->text);
    if (importer->damage.length == 0)
        buffer_append(&importer->damage, damage->text, strlen(damage->text) + 1);
}

/* The cycles of one capture follow each other. False when out of memory. */
static bool add_device_span(struct importer *importer, int64_t base)
{
    struct time_span span = importer->device_span;
    importer->device_span = NO_SPAN;
    if (span.start > span.end)
        return true;
    span = (struct time_span){shift_time(span.start, (uint64_t)base), shift_time(span.end, (uint64_t)base)};
    ARRAY_EACH(earlier, &importer->device_spans)
        if (span.start < earlier->end && earlier->start < span.end)
            importer->concurrent_file_name = importer->file_name;
    struct time_span *added = array_push(&importer->device_spans);
    if (added != nullptr)
        *added = span;
    return added != nullptr;
}

/* Data-parallel engines each count their ranks from 0, so each further file is taken for the next engine's. */
static void separate_concurrent_files(struct importer *importer, uint32_t rank)
{
    uint64_t stride = MAX(importer->job.world_size, (uint64_t)importer->store->rank_count);
    bool is_separable = !importer->has_shared_track && rank < stride && stride * importer->file_index < 1 << 24;
    if (!is_separable) {
        report_caveat(importer->store->report, TOPIC_EXCLUDED_FILE,
                      "%s: overlaps in time with another file of rank %" PRIu32
                      ", whose figures add up both; choose one with --trace",
                      importer->concurrent_file_name, rank);
        return;
    }
    importer->worker_stride = stride;
    ARRAY_EACH(track, &importer->tracks.all)
        track->worker = track->has_slices ? (uint32_t)(track->file_index * stride) + rank + 1 : 0;
    report_caveat(importer->store->report, TOPIC_EXCLUDED_FILE,
                  "%s: overlaps in time with another file of rank %" PRIu32
                  ", so the analysis takes the files for ranks %" PRIu32 ", %" PRIu64
                  " and so on; or choose one with --trace",
                  importer->concurrent_file_name, rank, rank, rank + stride);
}

int importer_end_file(struct importer *importer, int64_t base, struct error *err)
{
    if (importer->file_index++ == 0)
        importer->first_base = base;
    if (!add_device_span(importer, base))
        return error_no_memory(err);
    bool drops_untimed = importer->earliest_time > MAX_TRUE_START && importer->earliest_time != INT64_MAX;
    bool has_dropped = false;
    int rc = external_sorter_finish(&importer->pending, err);
    for (const struct event_row *next; rc == 0 && (next = external_sorter_peek(&importer->pending)) != nullptr;) {
        struct event_row row = decode_row(next);
        row.time = shift_time(row.time, (uint64_t)base - (uint64_t)importer->first_base);
        if (row.may_be_untimed && drops_untimed)
            has_dropped |= row.kind != ROW_VIEWER_ONLY;
        else
            rc = sort_row(importer, &row, err);
        rc = rc != 0 ? rc : external_sorter_pop(&importer->pending, err);
    }
    external_sorter_free(&importer->pending);
    importer->earliest_time = INT64_MAX;
    if (has_dropped)
        report_caveat(importer->store->report, TOPIC_DROPPED_EVENTS,
                      "%s: left out the events at ts 0, which the profiler could not time", importer->file_name);
    return rc;
}

/* `end` is nullptr if there is none. B and E become one slice; b and e stay apart, with their distance in `second`. */
static int add_pair(struct importer *importer, struct event_row begin, struct event_row *end, struct error *err)
{
    int64_t duration =
        end != nullptr ? (int64_t)MIN((uint64_t)end->time - (uint64_t)begin.time, (uint64_t)ENDLESS) : ENDLESS;
    if (begin.phase == 'B') {
        begin.kind = ROW_PAIRED_SLICE;
        begin.phase = 'X';
        begin.duration = duration;
        begin.first = end != nullptr ? (int64_t)end->order : ABSENT;
        return add_keyed_row(&importer->sorted, &begin, err);
    }
    begin.second = duration;
    int rc = add_keyed_row(&importer->sorted, &begin, err);
    if (rc != 0 || end == nullptr)
        return rc;
    end->second = duration;
    return add_keyed_row(&importer->sorted, end, err);
}

static int pair_rows(struct importer *importer, struct error *err)
{
    ARRAY(struct event_row) open = {};
    int rc = external_sorter_finish(&importer->unpaired, err);
    for (uint64_t pair_key = 0; rc == 0;) {
        const struct unpaired_row *next = external_sorter_peek(&importer->unpaired);
        if (open.count > 0 && (next == nullptr || next->pair_key != pair_key)) {
            rc = add_pair(importer, open.items[--open.count], nullptr, err);
            continue;
        }
        if (next == nullptr)
            break;
        struct event_row row = decode_row(&next->row);
        pair_key = next->pair_key;
        row.second = ABSENT;
        if (row.phase == 'E' || row.phase == 'e')
            rc = open.count > 0 ? add_pair(importer, open.items[--open.count], &row, err)
                                : add_keyed_row(&importer->sorted, &row, err);
        else if (open.count >= MAX_OPEN_EVENTS)
            rc = error_set(err, EFBIG, "%s: more than the limit of %" PRIu32 " events are begun and not ended",
                           importer->file_name, MAX_OPEN_EVENTS);
        else if (array_push(&open) != nullptr)
            open.items[open.count - 1] = row;
        else
            rc = error_no_memory(err);
        rc = rc != 0 ? rc : external_sorter_pop(&importer->unpaired, err);
    }
    free(open.items);
    external_sorter_free(&importer->unpaired);
    return rc;
}

/* Threads are numbered in the order of their first events. */
static inline void account_row(struct importer *importer, struct event_row *row, struct import_trailer *trailer)
{
    struct track *track = &importer->tracks.all.items[row->track];
    if (track->thread == ID_MISSING)
        track->thread = importer->tracks.thread_count++;
    if (track->role != ROLE_BY_CATEGORY)
        apply_track_role(track->role, importer->store->symbols, row);
    trailer->start_time = MIN(trailer->start_time, row->time);
}

static int flush_rows(struct importer *importer, struct error *err)
{
    return block_list_append_rows(importer->store->blocks, importer->blocks, &importer->block, sizeof(struct event_row),
                                  err);
}

static int store_footer(struct importer *importer, const char *name, struct duration_check *check,
                        struct import_trailer trailer, struct error *err)
{
    if (!duration_check_finish(check))
        return error_no_memory(err);
    if (check->cuts.count > 0)
        report_caveat(
            importer->store->report, TOPIC_DROPPED_EVENTS,
            "%s: cut %zu %s that cannot be true, at the next kernel of the stream or at the end of the capture", name,
            check->cuts.count, check->cuts.count == 1 ? "duration" : "durations");
    trailer.end_time = check->end_time;
    trailer.job = importer->job;
    trailer.cut_count = check->cuts.count;
    trailer.worker_stride = importer->worker_stride;
    size_t cuts_size = check->cuts.count * sizeof(struct duration_cut);
    tracks_serialize(&importer->tracks, &importer->block);
    size_t excess =
        (importer->block.length + cuts_size + importer->damage.length + sizeof trailer) % sizeof(struct event_row);
    buffer_append(&importer->block, &(uint8_t[sizeof(struct event_row)]){}, sizeof(struct event_row) - excess);
    buffer_append(&importer->block, check->cuts.items, cuts_size);
    buffer_append(&importer->block, importer->damage.data, importer->damage.length);
    buffer_append(&importer->block, &trailer, sizeof trailer);
    return importer->damage.failed ? error_no_memory(err) : flush_rows(importer, err);
}

static int store_rows(struct importer *importer, const struct event_reader *reader, struct duration_check *check,
                      struct error *err)
{
    int rc = flush_arguments(importer, err);
    struct import_trailer trailer = {0, importer->blocks->blocks.count, importer->damage.length,
                                     .start_time = INT64_MAX};
    tracks_assign_roles(&importer->tracks);
    if (importer->concurrent_file_name != nullptr)
        separate_concurrent_files(importer, (uint32_t)MAX(importer->rank, 0));
    rc = rc != 0 ? rc : external_sorter_finish(&importer->sorted, err);
    for (const struct event_row *next; rc == 0 && (next = external_sorter_peek(&importer->sorted)) != nullptr;) {
        struct event_row *row = (void *)buffer_room(&importer->block, sizeof *row);
        if (row == nullptr)
            return error_no_memory(err);
        importer->block.length += sizeof *row;
        *row = *next;
        toggle_keys(row);
        row->time = shift_time(row->time, (uint64_t)importer->first_base);
        if (row->kind != ROW_VIEWER_ONLY) {
            account_row(importer, row, &trailer);
            if (!duration_check_add(check, row, trailer.row_count))
                return error_no_memory(err);
        }
        rc = external_sorter_pop(&importer->sorted, err);
        if (rc == 0 && ++trailer.row_count % ROWS_PER_BLOCK == 0 && (rc = flush_rows(importer, err)) == 0 &&
            trailer.row_count % (64 * ROWS_PER_BLOCK) == 0)
            rc = task_yield(err);
    }
    return rc != 0 ? rc : store_footer(importer, reader->name, check, trailer, err);
}

static int import_rank(void *context, struct error *err)
{
    const struct import_request *request = context;
    struct import_store *store = request->store;
    size_t memory = IMPORT_MEMORY;
    if (store->get_parser_memory != nullptr)
        memory += store->get_parser_memory(request->reader->trace, request->reader->rank);
    int rc = task_may_wait(err);
    if (rc != 0 || (rc = budget_reserve(store->blocks->budget, BUDGET_IMPORT, memory, err)) != 0)
        return rc;
    struct importer importer = {.store = store,
                                .rank = request->reader->rank_number,
                                .wants_arguments = request->with_arguments,
                                .blocks = request->blocks,
                                .earliest_time = INT64_MAX,
                                .device_span = NO_SPAN,
                                .sorted = EXTERNAL_SORTER(store->blocks, struct event_row, 3),
                                .unpaired = EXTERNAL_SORTER(store->blocks, struct unpaired_row, 4),
                                .pending = EXTERNAL_SORTER(store->blocks, struct event_row, 3)};
    struct duration_check check = {.end_time = INT64_MIN};
    store->running_count++;
    if ((rc = store->parse(request->reader->trace, request->reader->rank, &importer, err)) != 0 ||
        (rc = pair_rows(&importer, err)) != 0 || (rc = store_rows(&importer, request->reader, &check, err)) != 0)
        block_list_free(store->blocks, request->blocks);
    store->running_count--;
    external_sorter_free(&importer.sorted);
    external_sorter_free(&importer.unpaired);
    external_sorter_free(&importer.pending);
    duration_check_free(&check);
    free(importer.device_spans.items);
    id_map_free(&importer.input_offsets);
    tracks_free(&importer.tracks);
    buffer_free(&importer.block);
    buffer_free(&importer.damage);
    budget_release(store->blocks->budget, BUDGET_IMPORT, memory);
    return rc;
}

static int allocate_ranks_with_arguments(void *context, struct error *err)
{
    struct import_store *store = context;
    store->ranks_with_arguments = calloc(store->rank_count, sizeof *store->ranks);
    return store->ranks_with_arguments != nullptr ? 0 : error_no_memory(err);
}

int import_store_get(struct import_store *store, const struct event_reader *reader, size_t rank_index,
                     bool with_arguments, struct block_list *own_blocks, const struct block_list **blocks,
                     struct error *err)
{
    struct imported_rank *rank = &store->ranks[rank_index];
    /* A small rank is parsed again for each reader of arguments, so that many ranks do not each keep two lists. */
    bool is_temporary = with_arguments && rank->result.once.done && rank->blocks.blocks.count <= 2;
    if (with_arguments && !is_temporary) {
        int rc = once_run(&store->arguments_allocated, allocate_ranks_with_arguments, store, err);
        if (rc != 0)
            return rc;
        rank = &store->ranks_with_arguments[rank_index];
    }
    struct import_request request = {store, reader, is_temporary ? own_blocks : &rank->blocks, with_arguments};
    *blocks = request.blocks;
    return is_temporary ? import_rank(&request, err)
                        : result_compute(&rank->result, store->report, import_rank, &request, err);
}

int import_store_set_rank_count(struct import_store *store, size_t rank_count, struct error *err)
{
    import_store_free(store);
    store->ranks = calloc(rank_count + 1, sizeof *store->ranks);
    store->rank_count = store->ranks != nullptr ? rank_count : 0;
    return store->ranks != nullptr ? 0 : error_no_memory(err);
}

static void free_ranks(struct import_store *store, struct imported_rank *ranks)
{
    for (size_t i = 0; ranks != nullptr && i < store->rank_count; i++)
        block_list_free(store->blocks, &ranks[i].blocks);
    free(ranks);
}

void import_store_free(struct import_store *store)
{
    free_ranks(store, store->ranks);
    free_ranks(store, store->ranks_with_arguments);
    store->ranks = store->ranks_with_arguments = nullptr;
    store->arguments_allocated.done = false;
}
