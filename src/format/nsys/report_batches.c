/* A report's batches are independent. In each round, one thread visits the records that the previous round decoded,
 * in file order, while the others decode the next batches. What exceeds a batch's memory is left to the visitor. */
#include "format/nsys/frame_stream.h"
#include "format/nsys/report_records.h"

constexpr size_t MAX_DECODED_RECORDS = 1 << 13; /* Nsight Systems writes up to 7,000 to a batch */
constexpr size_t MAX_BUFFERED_FRAME_MEMORY = 1536 * KIB;
constexpr size_t BATCH_MEMORY = MAX_BUFFERED_FRAME_MEMORY + MAX_DECODED_RECORDS * sizeof(struct report_record);
constexpr size_t MAX_ROUND_BATCHES = 12;

struct batch {
    struct report_frame frame;
    struct buffer bytes;
    struct wire remainder; /* of its message, after `records` */
    ARRAY(struct report_record) records;
    uint64_t record_count; /* with the ignored ones */
    struct error failure;  /* after those records, if its code is not 0 */
};

struct round {
    struct batch *batches;
    size_t count;
};

struct pipeline {
    const struct nsys_report *report;
    const struct nsys_request *request;
    struct round decoding, visiting;
    uint64_t next_offset, record_count;
};

/* Such work would vanish without a warning if a later version renumbered these fields. */
static bool lacks_required_field(const struct nsys_record *record)
{
    return record->kind <= NSYS_FILL && (record->global_id == 0 || (record->start != 0 && record->end == NSYS_NO_END));
}

/* Appends it to the batch's records, if the request needs it. */
static inline int decode_record(const struct pipeline *pipeline, struct batch *batch, struct wire bytes,
                                struct error *err)
{
    const struct nsys_request *request = pipeline->request;
    auto records = &batch->records;
    batch->record_count++;
    if (records->count == records->capacity) {
        if (array_push(records) == nullptr)
            return error_no_memory(err);
        records->count--;
    }
    struct report_record *decoded = &records->items[records->count];
    if (!report_decode_record(bytes, request->needs_dimensions, decoded))
        return error_damage(err, pipeline->report->reader.file->path, batch->frame.offset,
                            "record %" PRIu64 " of a batch is malformed", batch->record_count);
    if (lacks_required_field(&decoded->record))
        return report_refuse(pipeline->report, "its GPU work lacks an end time or a process", err);
    records->count +=
        decoded->record.kind != NSYS_IGNORED &&
        (request->process_id == ID_MISSING || request->process_id == nsys_get_process_id(decoded->record.global_id));
    return 0;
}

/* A batch keeps its failure until it is visited, so that threads do not change which records precede damage. */
static void decode_remainder(const struct pipeline *pipeline, struct batch *batch)
{
    struct wire message = batch->remainder;
    for (struct wire_field field;
         batch->failure.code == 0 && batch->records.count < MAX_DECODED_RECORDS && wire_find_next(&message, 1, &field);)
        batch->failure.code = decode_record(pipeline, batch, field.bytes, &batch->failure);
    batch->remainder = message;
}

static bool is_streamed(const struct batch *batch)
{
    return batch->failure.code == 0 && report_get_frame_memory(&batch->frame) > MAX_BUFFERED_FRAME_MEMORY;
}

static void decode_batch(const struct pipeline *pipeline, struct batch *batch)
{
    if (batch->failure.code != 0 || is_streamed(batch))
        return;
    batch->failure.code =
        report_read_frame(pipeline->report, &batch->frame, &batch->bytes, &batch->remainder, &batch->failure);
    decode_remainder(pipeline, batch);
}

/* Once for each payload, as for each request of MPI_Waitall. */
static int visit_record(const struct pipeline *pipeline, struct report_record *decoded, struct error *err)
{
    const uint64_t PAYLOAD = 9, SCHEMA_ID = 1, BYTES = 2;
    const struct nsys_request *request = pipeline->request;
    struct nsys_record *record = &decoded->record;
    struct nsys_payload payload;
    int rc = 0;
    for (struct wire_field field; rc == 0 && wire_find_next(&decoded->payloads, PAYLOAD, &field);) {
        uint64_t key = payload_schemas_get_key(nsys_get_process_id(record->global_id), record->domain,
                                               wire_get_field(field.bytes, SCHEMA_ID).value);
        if (!payload_schemas_decode(&pipeline->report->schemas, key,
                                    wire_get_text(wire_get_field(field.bytes, BYTES).bytes), &payload))
            continue;
        record->payload = &payload;
        rc = request->visit(request->context, record, err);
        record->payload = nullptr;
        record->is_repeated = true;
    }
    return record->is_repeated ? rc : request->visit(request->context, record, err);
}

/* Empties the batch's records. */
static int visit_records(const struct pipeline *pipeline, struct batch *batch, struct error *err)
{
    int rc = 0;
    for (size_t index = 0; rc == 0 && index < batch->records.count; index++)
        rc = visit_record(pipeline, &batch->records.items[index], err);
    batch->records.count = 0;
    return rc;
}

static int visit_buffered_batch(const struct pipeline *pipeline, struct batch *batch, struct error *err)
{
    int rc;
    while ((rc = visit_records(pipeline, batch, err)) == 0 && batch->failure.code == 0 &&
           batch->remainder.next != batch->remainder.end)
        decode_remainder(pipeline, batch);
    if (rc == 0 && (rc = batch->failure.code) != 0)
        *err = batch->failure;
    return rc;
}

static int visit_streamed_batch(const struct pipeline *pipeline, struct batch *batch, struct error *err)
{
    struct frame_stream *stream;
    int rc = frame_stream_open(pipeline->report, &batch->frame, &stream, err);
    for (uint64_t length; frame_stream_find_item(stream, &length, &rc, err);) {
        batch->bytes.length = 0;
        rc = length > MAX_ITEM_SIZE ? report_refuse(pipeline->report, "a record is larger than 1 MiB", err)
                                    : frame_stream_read(stream, length, &batch->bytes, err);
        rc = rc != 0 ? rc : decode_record(pipeline, batch, wire_from_bytes(batch->bytes.data, length), err);
        rc = rc != 0 ? rc : visit_records(pipeline, batch, err);
    }
    frame_stream_close(stream);
    return rc;
}

static int visit_round(struct pipeline *pipeline, struct error *err)
{
    int rc = 0;
    for (size_t index = 0; rc == 0 && index < pipeline->visiting.count; index++) {
        struct batch *batch = &pipeline->visiting.batches[index];
        rc = task_yield(err);
        rc = rc != 0 ? rc : (is_streamed(batch) ? visit_streamed_batch : visit_buffered_batch)(pipeline, batch, err);
        pipeline->record_count += batch->record_count;
    }
    return rc;
}

static int run_item(void *context, size_t item, struct error *err)
{
    struct pipeline *pipeline = context;
    if (item == 0)
        return visit_round(pipeline, err);
    decode_batch(pipeline, &pipeline->decoding.batches[item - 1]);
    return 0;
}

static void plan_round(struct pipeline *pipeline, size_t capacity)
{
    uint64_t end = pipeline->report->string_frame.offset;
    struct round *round = &pipeline->decoding;
    for (round->count = 0; round->count < capacity && pipeline->next_offset < end;) {
        struct batch *batch = &round->batches[round->count++];
        batch->record_count = 0;
        batch->failure.code = report_read_frame_header(pipeline->report, pipeline->next_offset, end, true,
                                                       &batch->frame, &batch->failure);
        pipeline->next_offset = batch->failure.code == 0 ? batch->frame.end : end;
    }
}

static_assert(BATCH_MEMORY < NSYS_REPORT_MEMORY);

/* The reader's own memory covers one batch. A capacity of 1 means that nothing more is reserved. */
static size_t reserve_round_capacity(struct trace *trace)
{
    size_t cpu_count = workers_cpus(trace->workers);
    size_t capacity = task_may_recruit() && cpu_count > 1 ? MIN(2 * cpu_count, MAX_ROUND_BATCHES) : 1;
    while (capacity > 1 && !budget_try_reserve(trace->blocks.budget, BUDGET_IMPORT, 2 * capacity * BATCH_MEMORY))
        capacity /= 2;
    return capacity;
}

static int run_serially(struct pipeline *pipeline, struct error *err)
{
    int rc = 0;
    while (rc == 0 && pipeline->next_offset < pipeline->report->string_frame.offset) {
        plan_round(pipeline, 1);
        pipeline->visiting = pipeline->decoding;
        decode_batch(pipeline, pipeline->decoding.batches);
        rc = visit_round(pipeline, err);
    }
    return rc;
}

static int run_in_parallel(struct pipeline *pipeline, size_t capacity, struct error *err)
{
    struct workers *workers = pipeline->report->reader.trace->workers;
    int rc;
    do {
        plan_round(pipeline, capacity);
        rc = workers_for_each(workers, pipeline->decoding.count + 1, workers_cpus(workers), run_item, pipeline, err);
        struct round visited = pipeline->visiting;
        pipeline->visiting = pipeline->decoding;
        pipeline->decoding = visited;
    } while (rc == 0 && pipeline->visiting.count > 0);
    return rc;
}

int report_read_batches(struct nsys_report *report, const struct nsys_request *request, struct error *err)
{
    constexpr uint64_t MIN_PARALLEL_SIZE = 256 * KIB;
    struct trace *trace = report->reader.trace;
    size_t capacity =
        report->string_frame.offset - report->batches_offset >= MIN_PARALLEL_SIZE ? reserve_round_capacity(trace) : 1;
    struct batch *batches = calloc(2 * capacity, sizeof *batches);
    int rc = batches != nullptr ? 0 : error_no_memory(err);
    if (rc == 0) {
        struct pipeline pipeline = {report, request, {batches, 0}, {batches + capacity, 0}, report->batches_offset, 0};
        rc = capacity > 1 ? run_in_parallel(&pipeline, capacity, err) : run_serially(&pipeline, err);
        if (rc == 0 && pipeline.record_count != report->record_count)
            rc = error_damage(err, report->reader.file->path, report->counts_offset,
                              "the report states %" PRIu64 " records, but has %" PRIu64, report->record_count,
                              pipeline.record_count);
    }
    for (size_t index = 0; batches != nullptr && index < 2 * capacity; index++) {
        buffer_free(&batches[index].bytes);
        free(batches[index].records.items);
    }
    free(batches);
    if (capacity > 1)
        budget_release(trace->blocks.budget, BUDGET_IMPORT, 2 * capacity * BATCH_MEMORY);
    return rc;
}
