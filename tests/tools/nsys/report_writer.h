/* Writes a .nsys-rep report. */
#pragma once

#include "events.h"

#include <inttypes.h>
#include <lz4.h>

struct message {
    unsigned char *data;
    size_t size, capacity;
};

struct report_writer {
    const struct session *session;
    const char *path;
    struct message batch, batches;
    uint64_t record_count;
};

static inline void reserve_bytes(struct message *message, size_t size)
{
    if (message->data == nullptr || message->size + size > message->capacity)
        message->data = resize(message->data, message->capacity = 2 * (message->size + size) + 256);
}

static inline void append_bytes(struct message *message, const void *bytes, size_t size)
{
    reserve_bytes(message, size);
    if (size > 0)
        memcpy(message->data + message->size, bytes, size);
    message->size += size;
}

static inline void append_varint(struct message *message, uint64_t value)
{
    reserve_bytes(message, 10);
    for (; value >= 0x80; value >>= 7)
        message->data[message->size++] = (unsigned char)(value | 0x80);
    message->data[message->size++] = (unsigned char)value;
}

static inline void add_number(struct message *message, uint64_t field, uint64_t value)
{
    append_varint(message, field << 3);
    append_varint(message, value);
}

static inline void add_bytes(struct message *message, uint64_t field, const void *bytes, size_t size)
{
    append_varint(message, field << 3 | 2);
    append_varint(message, size);
    append_bytes(message, bytes, size);
}

static inline void add_text(struct message *message, uint64_t field, const char *text)
{
    add_bytes(message, field, text, strlen(text));
}

static inline void free_message(struct message *message)
{
    free(message->data);
    *message = (struct message){};
}

/* This and the next two empty their last argument. */
static inline void add_message(struct message *message, uint64_t field, struct message *inner)
{
    add_bytes(message, field, inner->data, inner->size);
    free_message(inner);
}

static inline void append_plain_frame(struct message *frames, struct message *content)
{
    append_varint(frames, content->size);
    append_bytes(frames, content->data, content->size);
    free_message(content);
}

static inline void append_compressed_frame(struct message *frames, struct message *content)
{
    struct message plain = {};
    append_plain_frame(&plain, content);
    int capacity = LZ4_compressBound((int)plain.size);
    char *block = resize(nullptr, (size_t)capacity);
    size_t size = (size_t)LZ4_compress_default((const char *)plain.data, block, (int)plain.size, capacity);
    append_varint(frames, size);
    append_varint(frames, plain.size);
    append_bytes(frames, block, size);
    free(block);
    free_message(&plain);
}

static inline void encode_gpu_activity(const struct event *event, struct message *body)
{
    static const uint64_t ACTIVITY_FIELDS[] = {101, 102, 103, 105, 150};
    static const uint64_t KERNEL_FIELDS[] = {64, 2, 1, 256, 1, 1, 0, 0, 0, 42467328, 33, 32, 32768, 3, 1};
    struct message activity = {};
    add_number(body, 4, event->device);
    add_number(body, 5, 1);
    add_number(body, 6, event->stream);
    add_number(body, 8, get_global_pid(event->process));
    add_number(&activity, 1, event->kind == EVENT_KERNEL ? event->name : (uint64_t)event->bytes);
    add_number(&activity, 2, event->kind == EVENT_KERNEL ? event->name : event->type);
    for (size_t index = 0; event->kind == EVENT_KERNEL && index < sizeof KERNEL_FIELDS / sizeof *KERNEL_FIELDS; index++)
        add_number(&activity, 10 + index, KERNEL_FIELDS[index]);
    add_message(body, ACTIVITY_FIELDS[event->kind], &activity);
}

static inline void encode_range(const struct event *event, struct message *body)
{
    add_number(body, 1, event->type);
    add_number(body, 2, (uint64_t)event->start);
    if (event->text != nullptr)
        add_text(body, 7, event->text);
    else
        add_number(body, 12, event->name);
    if (event->schema != 0) {
        unsigned char bytes[24];
        struct message payload = {}, payloads = {};
        add_number(&payload, 1, event->schema);
        add_bytes(&payload, 2, bytes, store_payload(event, bytes));
        add_message(&payloads, 9, &payload);
        add_message(body, 8, &payloads);
    }
    add_number(body, 9, get_global_tid(event->process));
    if (event->end != 0)
        add_number(body, 10, (uint64_t)event->end);
    add_number(body, 13, event->domain);
}

static inline void add_padding(struct message *record, size_t size)
{
    append_varint(record, 99 << 3 | 2);
    append_varint(record, size);
    reserve_bytes(record, size);
    memset(record->data + record->size, 0, size);
    record->size += size;
}

static inline void write_report_event(struct report_writer *writer, const struct event *event)
{
    struct message record = {}, body = {};
    if (event->kind >= EVENT_NVTX) {
        encode_range(event, &body);
    } else {
        add_number(&body, 1, (uint64_t)event->start);
        add_number(&body, writer->session->has_unknown_layout ? 20 : 2, (uint64_t)event->end);
        add_number(&body, 3, event->correlation);
    }
    if (event->kind < EVENT_CUDA_CALL) {
        encode_gpu_activity(event, &body);
    } else if (event->kind < EVENT_NVTX) {
        add_number(&body, 6, event->type);
        add_number(&body, 7, event->name);
        add_number(&body, 8, 0);
        add_number(&body, 13, get_global_tid(event->process));
    }
    add_number(&record, 1, 48);
    if (writer->session->record_padding > 0)
        add_padding(&record, writer->session->record_padding);
    add_message(&record, event->kind >= EVENT_NVTX ? 102 : event->kind >= EVENT_CUDA_CALL ? 108 : 107, &body);
    add_message(&writer->batch, 1, &record);
    if (++writer->record_count % writer->session->batch_record_count == 0)
        append_compressed_frame(&writer->batches, &writer->batch);
}

static inline void append_session_frame(struct message *frames, const struct session *session)
{
    static const uint64_t CLOCKS[] = {7, 1, 3, 9};
    struct message frame = {}, target = {}, conversions = {};
    char offsets[3][24] = {"-1000", "3000"};
    (void)snprintf(offsets[2], sizeof offsets[2], "%" PRIu64, -(uint64_t)session->start_time - 2000);
    add_text(&target, 9, session->host);
    add_message(&frame, 2, &target);
    for (size_t index = 0; index < 3; index++) {
        struct message conversion = {};
        add_number(&conversion, 1, CLOCKS[index]);
        add_number(&conversion, 2, CLOCKS[index + 1]);
        add_text(&conversion, 5, offsets[index]);
        add_text(&conversion, 6, session->has_unknown_clock && index == 1 ? "Linear" : "Offset");
        add_message(&conversions, 1, &conversion);
    }
    add_message(&frame, 16, &conversions);
    append_plain_frame(frames, &frame);
}

static inline void add_process_schemas(struct message *frame, const struct session *session, uint32_t index)
{
    struct message process = {}, schema = {}, team = {};
    add_number(&process, 1, get_global_pid(session->first_process + index));
    for (size_t position = 0; position < SCHEMA_MEMBER_COUNT; position++) {
        struct message member = {};
        add_number(&member, 1, SCHEMA_MEMBERS[position].type);
        add_number(&member, 3, SCHEMA_MEMBERS[position].offset);
        add_text(&member, 7, SCHEMA_MEMBERS[position].name);
        add_message(&schema, 4, &member);
        if (position + 1 < SCHEMA_MEMBER_COUNT &&
            SCHEMA_MEMBERS[position + 1].schema == SCHEMA_MEMBERS[position].schema)
            continue;
        add_number(&schema, 1, SCHEMA_MEMBERS[position].schema);
        add_number(&schema, 9, SCHEMA_MEMBERS[position].domain);
        add_message(&process, 2, &schema);
    }
    if (session->has_mpi) {
        unsigned char bytes[16];
        store(store(store(bytes, WORLD_HANDLE, 8, LITTLE), session->first_rank + index, 4, LITTLE), session->world_size,
              4, LITTLE);
        add_number(&team, 2, MPI_DOMAIN);
        add_number(&team, 3, MPI_TEAM_SCHEMA);
        add_bytes(&team, 4, bytes, sizeof bytes);
        add_message(&process, 3, &team);
    }
    add_message(frame, 3, &process);
}

/* The lines, and then their concatenation. The name of the threads follows them. */
static inline void add_output_strings(struct message *frame, uint32_t line_count)
{
    struct message output = {};
    for (uint32_t index = 0; index < line_count; index++) {
        char line[1024];
        (void)snprintf(line, sizeof line, "%-1000" PRIu32 "\n", index);
        add_text(frame, 1, line);
        append_bytes(&output, line, strlen(line));
    }
    add_message(frame, 1, &output);
    add_text(frame, 1, STRINGS[STRING_THREAD]);
}

static inline void encode_frames(struct report_writer *writer, struct message *frames, struct message *offsets)
{
    const struct session *session = writer->session;
    struct message frame = {};
    append_session_frame(frames, session);
    add_number(&frame, 1, writer->record_count + session->has_wrong_count);
    append_plain_frame(frames, &frame);
    if (writer->batch.size > 0)
        append_compressed_frame(&writer->batches, &writer->batch);
    append_bytes(frames, writer->batches.data, writer->batches.size);
    free_message(&writer->batches);
    add_text(offsets, 1, session->compression);
    add_number(offsets, 2, frames->size);
    for (size_t id = 0; id < STRING_COUNT; id++)
        add_text(&frame, 1, STRINGS[id]);
    add_output_strings(&frame, session->output_line_count);
    append_compressed_frame(frames, &frame);
    for (uint32_t index = 0; index < session->process_count; index++) {
        struct message thread = {};
        add_number(&thread, 2, STRING_COUNT + session->output_line_count + 1);
        add_number(&thread, 4, get_global_tid(session->first_process + index));
        add_message(&frame, 1, &thread);
    }
    append_plain_frame(frames, &frame);
    append_plain_frame(frames, &frame); /* the target, with no GPUs */
    add_number(offsets, 3, frames->size);
    for (uint32_t index = 0; index < session->process_count; index++)
        add_process_schemas(&frame, session, index);
    append_compressed_frame(frames, &frame);
}

static inline void add_variable(struct message *process, const char *name, const char *value)
{
    struct message variable = {};
    add_text(&variable, 1, name);
    add_text(&variable, 2, value);
    add_message(process, 30, &variable);
}

static inline void encode_options(const struct session *session, struct message *options)
{
    struct message process = {};
    char rank[16], size[16];
    (void)snprintf(rank, sizeof rank, "%" PRIu32, session->first_rank);
    (void)snprintf(size, sizeof size, "%" PRIu32, session->world_size);
    add_variable(&process, "TOKEN", PRIVATE_VALUE);
    if (session->has_rank_variable) {
        add_variable(&process, "SLURM_PROCID", "0");
        add_variable(&process, "PMI_RANK", rank);
        add_variable(&process, "PMI_SIZE", size);
    }
    add_text(options, 9, session->host);
    add_message(options, 26, &process);
}

static inline void append_section(struct message *file, struct message *directory, const char *name, const char *magic,
                                  struct message *content)
{
    struct message entry = {};
    add_text(&entry, 1, name);
    add_number(&entry, 2, file->size);
    add_number(&entry, 3, strlen(magic) + content->size);
    add_message(directory, 1, &entry);
    append_bytes(file, magic, strlen(magic));
    append_bytes(file, content->data, content->size);
    free_message(content);
}

static inline void close_report(struct report_writer *writer)
{
    static const char HEADER[] = "NVIDIA Tegra Profiler Report 2024@5@1@113-245134619542v0.";
    struct message file = {}, directory = {}, options = {}, frames = {}, offsets = {};
    unsigned char trailer[] = "........U3w[END]";
    encode_options(writer->session, &options);
    encode_frames(writer, &frames, &offsets);
    append_bytes(&file, HEADER, strlen(HEADER));
    append_section(&file, &directory, "Analysis Options Data", "", &options);
    append_section(&file, &directory, "Raw Sampling Data", "QDTEXT00", &frames);
    append_section(&file, &directory, "Sampling Data Offsets", "", &offsets);
    store(trailer, file.size, 8, LITTLE);
    append_bytes(&file, directory.data, directory.size);
    append_bytes(&file, trailer, sizeof trailer - 1);
    FILE *output = fopen(writer->path, "w");
    if (output == nullptr || fwrite(file.data, 1, file.size, output) != file.size || fclose(output) != 0)
        err(1, "%s", writer->path);
    free_message(&file);
    free_message(&directory);
}
