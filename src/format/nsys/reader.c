#include "format/nsys/reader.h"

#include "base/text.h"

#include <xxhash.h>

/* Best first: under mpirun in a Slurm job, SLURM_PROCID is 0 on every rank. */
static const struct {
    const char *rank, *size;
} RANK_VARIABLES[NSYS_RANK_VARIABLE_COUNT] = {
    {"RANK", "WORLD_SIZE"},   {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMIX_RANK", nullptr},   {"PMI_RANK", "PMI_SIZE"},
    {"PALS_RANKID", nullptr}, {"SLURM_PROCID", "SLURM_NTASKS"},
};

void nsys_session_set_host(struct nsys_session *session, struct nsys_text name)
{
    if (name.length == 0)
        return;
    session->host = XXH3_64bits(name.start, name.length) | 1;
    memset(session->host_name, 0, sizeof session->host_name);
    memcpy(session->host_name, name.start, MIN(name.length, sizeof session->host_name - 1));
}

void nsys_session_add_variable(struct nsys_session *session, struct nsys_text name, struct nsys_text value)
{
    uint32_t number;
    if (value.length == 0 || !text_parse_u32(value.start, value.length, 10, &number) || number >= COUNT_LIMIT)
        return;
    for (size_t index = 0; index < NSYS_RANK_VARIABLE_COUNT; index++) {
        if (nsys_text_equals(name, RANK_VARIABLES[index].rank))
            session->ranks[index] = number + 1;
        else if (RANK_VARIABLES[index].size != nullptr && nsys_text_equals(name, RANK_VARIABLES[index].size))
            session->sizes[index] = number + 1;
    }
}

int64_t nsys_session_get_rank(const struct nsys_session *session, uint32_t *world_size)
{
    uint32_t rank = 0;
    *world_size = 0;
    for (size_t index = 0; index < NSYS_RANK_VARIABLE_COUNT; index++) {
        rank = rank != 0 ? rank : session->ranks[index];
        if (rank != 0 && *world_size == 0 && session->ranks[index] == rank && session->sizes[index] > rank)
            *world_size = session->sizes[index] - 1;
    }
    return (int64_t)rank - 1;
}

bool nsys_is_report_name(const char *name)
{
    return text_ends_with(name, NSYS_REPORT_SUFFIX);
}

bool nsys_is_export_name(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(NSYS_EXPORT_SUFFIXES); index++)
        if (text_ends_with(name, NSYS_EXPORT_SUFFIXES[index]))
            return true;
    return false;
}

int nsys_open_reader(struct trace *trace, const struct entry *file, struct nsys_reader **reader, struct error *err)
{
    *reader = nullptr;
    return (nsys_is_report_name(file->name) ? nsys_open_report : nsys_open_export)(trace, file, reader, err);
}

void nsys_close_reader(struct nsys_reader *reader)
{
    if (reader != nullptr)
        reader->type->close(reader);
}

int nsys_get_record_name(struct nsys_reader *reader, const struct nsys_record *record, struct nsys_text *name,
                         struct error *err)
{
    *name = record->text.start != nullptr ? record->text : (struct nsys_text){"", 0};
    return record->name_id != ID_MISSING ? reader->type->get_string(reader, record->name_id, name, err) : 0;
}
