/* Writes a GPU run as PyTorch's profiler does: one JSON file for each rank. */
#pragma once

#include "capture.h"
#include "gpu_program.h"

static inline void write_group_ranks(FILE *file, const struct group *group)
{
    for (uint32_t i = 0; i < group->size; i++)
        fprintf(file, "%s%u", i == 0 ? "[" : ", ", group->first_rank + i * group->stride);
    fputc(']', file);
}

static inline const char *get_group_description(uint32_t group)
{
    return group == WORLD ? "default_pg" : "undefined";
}

static inline void write_header(FILE *file, uint32_t rank)
{
    fprintf(file,
            "{\"schemaVersion\": 1,\n\"distributedInfo\": {\"backend\": \"nccl\", \"rank\": %u, \"world_size\": %u, "
            "\"pg_config\": [",
            rank, scenario.rank_count);
    for (uint32_t group = 0; group < model.groups.count; group++) {
        if (get_member_index(group, rank) == NO_INDEX)
            continue;
        fprintf(file,
                "%s{\"pg_name\": \"%u\", \"pg_desc\": \"%s\", \"pg_size\": %u, \"ranks\": ", group == WORLD ? "" : ", ",
                group, get_group_description(group), model.groups.items[group].size);
        write_group_ranks(file, &model.groups.items[group]);
        fputc('}', file);
    }
    fprintf(file,
            "]},\n\"host_name\": \"node%03u\",\n\"baseTimeNanoseconds\": 1711964646000000000,\n\"traceEvents\": [",
            rank / scenario.ranks_per_host);
}

/* As in c10d, a peer is a rank within the group. */
static inline void write_communication_args(FILE *file, const struct communication *call)
{
    const struct group *group = &model.groups.items[call->group];
    const char *name = call->operation == SEND ? "send" : call->operation == RECEIVE ? "recv" : "allreduce";
    fprintf(file,
            ", \"Collective name\": \"%s\", \"In msg nelems\": %u, \"Out msg nelems\": %u, \"Group size\": %u, "
            "\"dtype\": \"Float\", \"Process Group Name\": \"%u\", \"Process Group Description\": \"%s\", "
            "\"Process Group Ranks\": \"",
            name, call->bytes / 4, call->bytes / 4, group->size, call->group, get_group_description(call->group));
    write_group_ranks(file, group);
    fputc('"', file);
    if (call->operation == SEND)
        fprintf(file, ", \"Dst Rank\": %u", get_member_index(call->group, call->destination));
    if (call->operation == RECEIVE)
        fprintf(file, ", \"Src Rank\": %u", get_member_index(call->group, call->source));
    if (scenario.has_sequence_numbers)
        fprintf(file, ", \"Seq\": %u", call->sequence_number);
}

static inline void write_slice(FILE *file, uint32_t rank, const struct slice *slice, struct interval times)
{
    uint32_t process_id = 10000 + rank;
    uint32_t device = rank % scenario.ranks_per_host;
    bool is_kernel = slice->track != HOST;
    uint64_t start = get_timestamp(times.start);
    int64_t duration = times.end - times.start;
    fprintf(file, "{\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s", slice->category, slice->name);
    if (slice->name == STEP_NAME)
        fprintf(file, "#%u", FIRST_STEP + slice->iteration);
    fprintf(file,
            "\", \"pid\": %u, \"tid\": %u, \"ts\": %" PRIu64 ".%03" PRIu64 ", \"dur\": %" PRId64 ".%03" PRId64
            ", \"args\": {",
            is_kernel ? device : process_id, is_kernel ? (uint32_t)slice->track : process_id, start / 1000,
            start % 1000, duration / 1000, duration % 1000);
    if (slice->correlation != 0)
        fprintf(file, "\"External id\": %u", slice->correlation);
    if (slice->correlation != 0 && strcmp(slice->category, "cpu_op") != 0)
        fprintf(file, ", \"correlation\": %u", slice->correlation);
    if (is_kernel)
        fprintf(file, ", \"device\": %u, \"stream\": %u", device, (uint32_t)slice->track);
    if (slice->communication.operation != COMPUTE && slice->name != CUSTOM_ALLREDUCE)
        write_communication_args(file, &slice->communication);
    fputs("}}", file);
}

static inline void write_kineto_rank(const char *output_directory, uint32_t rank)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/rank%u.pt.trace.json", output_directory, rank);
    FILE *file = fopen(path, "w");
    if (file == nullptr)
        err(1, "%s", path);
    write_header(file, rank);
    struct interval window = get_capture_window(rank);
    for (uint32_t i = 0; i < model.ranks[rank].slices.count; i++) {
        const struct slice *slice = &model.ranks[rank].slices.items[i];
        struct interval times;
        if (try_record_slice(rank, window, slice, &times)) {
            fputs(i == 0 ? "\n" : ",\n", file);
            write_slice(file, rank, slice, times);
        }
    }
    fputs("\n]}\n", file);
    if (ferror(file) || fclose(file) != 0)
        err(1, "%s", path);
}

static inline void write_kineto(const char *output_directory)
{
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++)
        if (!scenario.ranks[rank].is_missing)
            write_kineto_rank(output_directory, rank);
}
