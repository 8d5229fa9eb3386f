/* Reads a report's strings, schemas, records and thread names, in that order. */
#include "format/nsys/report.h"

/* False when out of memory. */
static bool add_schemas(struct nsys_report *report, uint32_t process_id, struct wire process)
{
    const uint64_t SCHEMA = 2, SCHEMA_ID = 1, DOMAIN = 9, MEMBER = 4, TYPE = 1, OFFSET = 3, NAME = 7;
    for (struct wire_field schema; wire_find_next(&process, SCHEMA, &schema);) {
        uint64_t key = payload_schemas_get_key(process_id, wire_get_field(schema.bytes, DOMAIN).value,
                                               wire_get_field(schema.bytes, SCHEMA_ID).value);
        for (struct wire_field member; wire_find_next(&schema.bytes, MEMBER, &member);)
            if (!payload_schemas_add_member(
                    &report->schemas, key, wire_get_text(wire_get_field(member.bytes, NAME).bytes),
                    wire_get_field(member.bytes, TYPE).value, wire_get_field(member.bytes, OFFSET).value))
                return false;
    }
    return true;
}

/* MPI's communicators are payloads that belong to no event, beside the schemas of their process. */
static int visit_communicators(const struct nsys_report *report, uint64_t global_id, struct wire process,
                               const struct nsys_request *request, struct error *err)
{
    const uint64_t PAYLOAD = 3, TIME = 1, DOMAIN = 2, SCHEMA_ID = 3, BYTES = 4;
    int rc = 0;
    for (struct wire_field entry; rc == 0 && wire_find_next(&process, PAYLOAD, &entry);) {
        struct nsys_payload payload;
        struct nsys_record record = nsys_make_record(NSYS_COMMUNICATOR);
        record.start = (int64_t)wire_get_field(entry.bytes, TIME).value;
        record.global_id = global_id;
        record.payload = &payload;
        uint64_t key =
            payload_schemas_get_key(nsys_get_process_id(global_id), wire_get_field(entry.bytes, DOMAIN).value,
                                    wire_get_field(entry.bytes, SCHEMA_ID).value);
        if (payload_schemas_decode(&report->schemas, key, wire_get_text(wire_get_field(entry.bytes, BYTES).bytes),
                                   &payload) &&
            payload.values[NSYS_MEMBER_LOCAL_RANK] != ABSENT)
            rc = request->visit(request->context, &record, err);
    }
    return rc;
}

static int read_schemas(struct nsys_report *report, const struct nsys_request *request, struct error *err)
{
    const uint64_t PROCESS = 3, GLOBAL_ID = 1;
    struct report_frame frame;
    struct buffer bytes = {};
    struct wire message;
    int rc = report_read_frame_header(report, report->schemas_offset, report->end_offset, true, &frame, err);
    rc = rc != 0 ? rc : report_read_frame(report, &frame, &bytes, &message, err);
    for (struct wire_field process; rc == 0 && wire_find_next(&message, PROCESS, &process);) {
        uint64_t global_id = wire_get_field(process.bytes, GLOBAL_ID).value;
        rc = add_schemas(report, nsys_get_process_id(global_id), process.bytes)
                 ? visit_communicators(report, global_id, process.bytes, request, err)
                 : error_no_memory(err);
    }
    buffer_free(&bytes);
    return rc;
}

static int read_thread_names(const struct nsys_report *report, const struct nsys_request *request, struct error *err)
{
    const uint64_t THREAD = 1, NAME_ID = 2, GLOBAL_ID = 4;
    struct report_frame frame;
    struct buffer bytes = {};
    struct wire message;
    int rc = report_read_frame_header(report, report->string_frame.end, report->end_offset, false, &frame, err);
    rc = rc != 0 ? rc : report_read_frame(report, &frame, &bytes, &message, err);
    for (struct wire_field thread; rc == 0 && wire_find_next(&message, THREAD, &thread);) {
        struct nsys_record record = nsys_make_record(NSYS_THREAD_NAME);
        record.name_id = (uint32_t)wire_get_field(thread.bytes, NAME_ID).value;
        record.global_id = wire_get_field(thread.bytes, GLOBAL_ID).value;
        rc = request->visit(request->context, &record, err);
    }
    buffer_free(&bytes);
    return rc;
}

static int read_records(struct nsys_reader *reader, const struct nsys_request *request, struct error *err)
{
    struct nsys_report *report = (struct nsys_report *)reader;
    int rc = report_load_strings(report, err);
    if (rc == 0 && report->schemas_offset != 0)
        rc = read_schemas(report, request, err);
    rc = rc != 0 ? rc : report_read_batches(report, request, err);
    return rc != 0 ? rc : read_thread_names(report, request, err);
}

static void close_report(struct nsys_reader *reader)
{
    struct nsys_report *report = (struct nsys_report *)reader;
    report_free_strings(report);
    payload_schemas_free(&report->schemas);
    free(report);
}

int nsys_open_report(struct trace *trace, const struct entry *file, struct nsys_reader **reader, struct error *err)
{
    static const struct nsys_reader_type TYPE = {read_records, report_get_string, close_report};
    struct nsys_report *report = malloc(sizeof *report);
    if (report == nullptr)
        return error_no_memory(err);
    *report = (struct nsys_report){.reader = {&TYPE, trace, .file = file}};
    *reader = &report->reader;
    return report_read_container(report, err);
}
