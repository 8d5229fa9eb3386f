/* A report's header, directory and sections, and the two frames before its records. */
#include "base/bytes.h"
#include "format/nsys/report.h"

static const char MAGIC[] = "NVIDIA Tegra Profiler Report ", TRAILER_MAGIC[] = "U3w[END]", DATA_MAGIC[] = "QDTEXT00";
constexpr size_t TRAILER_SIZE = 16;

enum section_id : uint8_t {
    SECTION_OPTIONS,
    SECTION_OFFSETS,
    SECTION_DATA,
    SECTION_COUNT
};

static const char *const SECTION_NAMES[] = {"Analysis Options Data", "Sampling Data Offsets", "Raw Sampling Data"};

struct section {
    uint64_t offset, size;
    bool is_present;
};

struct container {
    struct nsys_report *report;
    const struct entry *file;
    struct section sections[SECTION_COUNT];
    struct buffer bytes;
};

static int read_message(struct container *container, struct section section, const char *description,
                        struct wire *message, struct error *err)
{
    int rc = report_read_range(container->report, section.offset, section.size, &container->bytes, err);
    if (rc != 0)
        return rc;
    *message = wire_from_bytes(container->bytes.data, container->bytes.length);
    return wire_is_message(*message)
               ? 0
               : error_damage(err, container->file->path, section.offset, "%s is no valid message", description);
}

static int find_directory(const struct entry *file, struct section *directory, struct error *err)
{
    struct blob_size size;
    uint8_t trailer[TRAILER_SIZE] = {};
    int rc = blob_measure(file->blob, &size, err);
    /* Reading past the good bytes gives the cause of the damage. */
    if (rc == 0 && (size.damaged || size.good >= TRAILER_SIZE))
        rc = blob_read_exactly(file->blob, file->path, size.good - (size.damaged ? 0 : TRAILER_SIZE), trailer,
                               TRAILER_SIZE, err);
    if (rc != 0)
        return rc;
    if (memcmp(trailer + 8, TRAILER_MAGIC, strlen(TRAILER_MAGIC)) != 0)
        return error_damage(err, file->path, size.good, CUT_PHRASE "the report, before its trailer");
    uint64_t end = size.good - TRAILER_SIZE, offset = load_le64(trailer);
    *directory = (struct section){offset, end - offset, true};
    if (offset > end)
        return error_damage(err, file->path, end, "the directory's offset exceeds the file");
    /* It has a few entries, so such a size comes from a corrupt offset. */
    return end - offset <= NSYS_REPORT_MEMORY
               ? 0
               : error_damage(err, file->path, end, "the directory is larger than 4 MiB");
}

static int check_header(struct nsys_reader *reader, struct error *err)
{
    char header[sizeof MAGIC - 1];
    size_t length;
    int rc = blob_read(reader->file->blob, 0, header, sizeof header, &length, err);
    if (memcmp(header, MAGIC, length) == 0)
        return rc;
    rc = find_directory(reader->file, &(struct section){}, err);
    reader->has_only_suffix = rc == ERROR_DAMAGE;
    return rc != 0 && rc != ERROR_DAMAGE
               ? rc
               : error_damage(err, reader->file->path, 0, "its header is not that of a report");
}

static int read_directory(struct container *container, struct error *err)
{
    struct section directory;
    struct wire message;
    int rc = find_directory(container->file, &directory, err);
    if (rc != 0 || (rc = read_message(container, directory, "the directory", &message, err)) != 0)
        return rc;
    for (struct wire_field entry; wire_find_next(&message, 1, &entry);) {
        struct section section = {wire_get_field(entry.bytes, 2).value, wire_get_field(entry.bytes, 3).value, true};
        for (size_t id = 0; id < SECTION_COUNT; id++) {
            if (!nsys_text_equals(wire_get_text(wire_get_field(entry.bytes, 1).bytes), SECTION_NAMES[id]))
                continue;
            if (bytes_within(directory.offset + directory.size, section.offset, section.size) != section.size)
                return error_damage(err, container->file->path, directory.offset, "section '%s' exceeds the file",
                                    SECTION_NAMES[id]);
            container->sections[id] = section;
        }
    }
    return container->sections[SECTION_OFFSETS].is_present && container->sections[SECTION_DATA].is_present
               ? 0
               : report_refuse(container->report, "it lacks the sections of sampling data", err);
}

static int read_options(struct container *container, struct error *err)
{
    const uint64_t HOST = 9, PROCESS = 26, VARIABLE = 30;
    struct nsys_session *session = &container->report->reader.session;
    struct wire options;
    int rc = read_message(container, container->sections[SECTION_OPTIONS], "the section of options", &options, err);
    if (rc != 0)
        return rc;
    nsys_session_set_host(session, wire_get_text(wire_get_field(options, HOST).bytes));
    struct wire process = wire_get_field(options, PROCESS).bytes;
    for (struct wire_field variable; wire_find_next(&process, VARIABLE, &variable);)
        nsys_session_add_variable(session, wire_get_text(wire_get_field(variable.bytes, 1).bytes),
                                  wire_get_text(wire_get_field(variable.bytes, 2).bytes));
    return 0;
}

/* Sets *frames_offset to that of the first frame. */
static int read_offsets(struct container *container, uint64_t *frames_offset, struct error *err)
{
    struct nsys_report *report = container->report;
    struct section data = container->sections[SECTION_DATA], section = container->sections[SECTION_OFFSETS];
    size_t magic_size = strlen(DATA_MAGIC);
    struct wire offsets;
    int rc = read_message(container, section, "the section of offsets", &offsets, err);
    if (rc != 0)
        return rc;
    if (!nsys_text_equals(wire_get_text(wire_get_field(offsets, 1).bytes), "lz4"))
        return report_refuse(report, "its compression is not lz4", err);
    uint64_t strings = wire_get_field(offsets, 2).value, schemas = wire_get_field(offsets, 3).value;
    if ((rc = report_read_range(report, data.offset, MIN(data.size, magic_size), &container->bytes, err)) != 0)
        return rc;
    if (data.size < magic_size || memcmp(container->bytes.data, DATA_MAGIC, magic_size) != 0)
        return report_refuse(report, "its sampling data does not start with QDTEXT00", err);
    if (MAX(strings, schemas) >= data.size - magic_size)
        return error_damage(err, container->file->path, section.offset, "a frame's offset exceeds its section");
    *frames_offset = data.offset + magic_size;
    report->end_offset = data.offset + data.size;
    report->schemas_offset = schemas != 0 ? *frames_offset + schemas : 0;
    return report_read_frame_header(report, *frames_offset + strings, report->end_offset, true, &report->string_frame,
                                    err);
}

/* Decimal text, negative or to be taken modulo 2^64. */
static bool parse_clock_offset(struct nsys_text text, uint64_t *offset)
{
    bool is_negative = nsys_text_starts_with(text, "-");
    *offset = 0;
    for (size_t index = is_negative; index < text.length; index++)
        if (text.start[index] < '0' || text.start[index] > '9' || ckd_mul(offset, *offset, 10) ||
            ckd_add(offset, *offset, text.start[index] - '0'))
            return false;
    *offset = is_negative ? -*offset : *offset;
    return text.length > is_negative;
}

/* False unless the conversions between the two clocks are one constant offset. */
static bool find_clock_offset(struct wire conversions, uint64_t destination, uint64_t source, uint64_t *offset)
{
    bool found = false;
    for (struct wire_field entry; wire_find_next(&conversions, 1, &entry);) {
        uint64_t value;
        if (wire_get_field(entry.bytes, 1).value != destination || wire_get_field(entry.bytes, 2).value != source)
            continue;
        if (!nsys_text_equals(wire_get_text(wire_get_field(entry.bytes, 6).bytes), "Offset") ||
            !parse_clock_offset(wire_get_text(wire_get_field(entry.bytes, 5).bytes), &value) ||
            (found && value != *offset))
            return false;
        *offset = value;
        found = true;
    }
    return found;
}

static int parse_session(struct nsys_report *report, struct wire message, struct error *err)
{
    /* From the session's clock to UTC. */
    static const uint64_t CLOCKS[] = {7, 1, 3, 9};
    const uint64_t TARGET = 2, HOST = 9, CONVERSIONS = 16;
    struct nsys_session *session = &report->reader.session;
    uint64_t start_time = 0, offset = 0;
    nsys_session_set_host(session, wire_get_text(wire_get_field(wire_get_field(message, TARGET).bytes, HOST).bytes));
    for (size_t index = 0; index + 1 < COUNT_OF(CLOCKS); index++) {
        if (!find_clock_offset(wire_get_field(message, CONVERSIONS).bytes, CLOCKS[index], CLOCKS[index + 1], &offset))
            return report_refuse(report, "its clock has no known conversion to UTC", err);
        start_time -= offset;
    }
    session->start_time = session->base = (int64_t)start_time;
    return 0;
}

/* Moves *offset past the frame. */
static int read_plain_frame(struct container *container, uint64_t *offset, struct wire *message, struct error *err)
{
    const struct nsys_report *report = container->report;
    struct report_frame frame;
    int rc = report_read_frame_header(report, *offset, report->string_frame.offset, false, &frame, err);
    if (rc != 0)
        return rc;
    *offset = frame.end;
    return report_read_frame(report, &frame, &container->bytes, message, err);
}

static int read_sections(struct container *container, struct error *err)
{
    struct nsys_report *report = container->report;
    struct wire message;
    uint64_t offset = 0;
    int rc = check_header(&report->reader, err);
    if (rc != 0 || (rc = read_directory(container, err)) != 0 || (rc = read_options(container, err)) != 0 ||
        (rc = read_offsets(container, &offset, err)) != 0 ||
        (rc = read_plain_frame(container, &offset, &message, err)) != 0 ||
        (rc = parse_session(report, message, err)) != 0)
        return rc;
    report->counts_offset = offset;
    if ((rc = read_plain_frame(container, &offset, &message, err)) != 0)
        return rc;
    report->record_count = wire_get_field(message, 1).value;
    report->batches_offset = offset;
    return 0;
}

int report_read_container(struct nsys_report *report, struct error *err)
{
    struct container container = {report, .file = report->reader.file};
    int rc = read_sections(&container, err);
    buffer_free(&container.bytes);
    return rc;
}
