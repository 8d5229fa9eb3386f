/* One open file of Nsight Systems: a report or an export. One thread at a time. */
#pragma once

#include "format/nsys/record.h"
#include "format/trace.h"

/* From opening: the file is a valid database of another program. */
constexpr int NSYS_OTHER_FORMAT = ENOMSG;

constexpr size_t NSYS_RANK_VARIABLE_COUNT = 6;

struct nsys_session {
    int64_t start_time; /* UTC */
    int64_t base;       /* added to a record's time, it gives UTC */
    uint64_t host;      /* a hash of its name, or 0 */
    char host_name[64]; /* truncated; it only orders the hosts */
    /* All that is kept of the environment. Each is one more than the variable's value, or 0. */
    uint32_t ranks[NSYS_RANK_VARIABLE_COUNT], sizes[NSYS_RANK_VARIABLE_COUNT];
};

void nsys_session_set_host(struct nsys_session *session, struct nsys_text name);
void nsys_session_add_variable(struct nsys_session *session, struct nsys_text name, struct nsys_text value);

/* The rank of the launched process, or ABSENT. Sets *world_size, to 0 if that is not known. */
int64_t nsys_session_get_rank(const struct nsys_session *session, uint32_t *world_size);

/* A reader may leave out the records that a request does not need. */
struct nsys_request {
    /* A record is valid during the call, which may be on any thread, one at a time. */
    int (*visit)(void *context, const struct nsys_record *record, struct error *err);
    void *context;
    uint32_t process_id; /* the only process that is needed, or ID_MISSING */
    bool is_survey;      /* it needs names and ranks, some records of each process and kind, and the time span */
    bool needs_dimensions;
};

struct nsys_reader;

struct nsys_reader_type {
    /* After damage, the records before it have been visited. */
    int (*read_records)(struct nsys_reader *reader, const struct nsys_request *request, struct error *err);
    /* Valid until the next call. An id with no string is damage. */
    int (*get_string)(struct nsys_reader *reader, uint32_t id, struct nsys_text *text, struct error *err);
    void (*close)(struct nsys_reader *reader);
};

struct nsys_reader {
    const struct nsys_reader_type *type;
    struct trace *trace;
    const struct entry *file;
    struct nsys_session session;
    bool has_only_suffix; /* with damage from opening: nothing but its name suggests the format */
};

/* Each reads the session. If it sets *reader, close that, even after a failure. ENOTSUP for an unknown layout. */
[[nodiscard]] int nsys_open_export(struct trace *trace, const struct entry *file, struct nsys_reader **reader,
                                   struct error *err);
[[nodiscard]] int nsys_open_report(struct trace *trace, const struct entry *file, struct nsys_reader **reader,
                                   struct error *err);

#define NSYS_REPORT_SUFFIX ".nsys-rep"
static const char *const NSYS_EXPORT_SUFFIXES[] = {".sqlite", ".sqlite3"};

bool nsys_is_report_name(const char *name);
bool nsys_is_export_name(const char *name);

constexpr size_t NSYS_REPORT_MEMORY = 4 * MIB;
constexpr size_t NSYS_EXPORT_MEMORY = MIB;

/* What the caller of nsys_open_reader() reserves, whatever the file's size. */
static inline size_t nsys_get_reader_memory(const struct entry *file)
{
    return nsys_is_report_name(file->name) ? NSYS_REPORT_MEMORY : NSYS_EXPORT_MEMORY;
}

/* One of the two above, by the file's name. */
[[nodiscard]] int nsys_open_reader(struct trace *trace, const struct entry *file, struct nsys_reader **reader,
                                   struct error *err);
void nsys_close_reader(struct nsys_reader *reader); /* takes nullptr */

[[nodiscard]] int nsys_get_record_name(struct nsys_reader *reader, const struct nsys_record *record,
                                       struct nsys_text *name, struct error *err);
