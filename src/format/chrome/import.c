/* Hands the events of a rank's files to the importer. */
#include "format/chrome/chrome.h"
#include "format/chrome/parallel_scan.h"

constexpr size_t READ_SIZE = 128 * KIB;
constexpr size_t PART_SIZE = 480 * KIB;
constexpr size_t EVENTS_PER_YIELD = 1 << 10;
constexpr unsigned MAX_BASE_CANDIDATES = 8;

/* ENODATA if the file has no object of events. */
static int read_base(struct trace *trace, uint32_t entry, int64_t *base, struct error *err)
{
    struct scanner scanner;
    struct scanned event;
    int rc = 0;
    scanner_open(&scanner, trace, entry, READ_SIZE);
    scanner.salvages = false;
    for (size_t count = 1; rc == 0 && scanner.base == 0 && scanner.state != SCANNER_AT_END; count++)
        if ((rc = scanner_next(&scanner, &event, err)) == 0 && count % EVENTS_PER_YIELD == 0)
            rc = task_yield(err);
    *base = scanner.base;
    scanner_close(&scanner);
    return rc != 0 || scanner.has_events ? rc : ENODATA;
}

/* A base that follows the events is lost with a file's end, which would put them decades before all others. Kineto
 * gives a whole run one base, so that of the first undamaged file is used. */
static int borrow_base(struct trace *trace, uint32_t damaged_entry, int64_t *base, struct error *err)
{
    unsigned candidate_count = 0;
    result_depend_on_all_files(&trace->report);
    ARRAY_EACH(rank, &trace_recorded_ranks(trace)->all) {
        for (uint32_t index = 0; index < rank_entry_count(rank); index++) {
            if (rank_entry(rank, index) == damaged_entry)
                continue;
            int rc = read_base(trace, rank_entry(rank, index), base, err);
            if (rc != ERROR_DAMAGE && rc != ENODATA)
                return rc;
            if (++candidate_count == MAX_BASE_CANDIDATES)
                return 0;
        }
    }
    return 0;
}

static int parse_file(struct trace *trace, const struct rank *rank, struct importer *importer, struct error *err)
{
    uint32_t entry = rank_entry(rank, importer->file_index);
    struct converter converter = {importer, .id_seed = id_pair(rank->item, importer->file_index)};
    struct scanner scanner;
    scanner_open(&scanner, trace, entry, READ_SIZE);
    importer->file_name = scanner.input.name;
    int rc = scan_in_parallel(&scanner, &converter, trace->workers, PART_SIZE, err);
    if (rc == 0 && input_offset(&scanner.input) == 0)
        report_caveat(&trace->report, TOPIC_EXCLUDED_FILE, "%s: the file is empty", importer->file_name);
    bool may_have_lost_base = (rc == ERROR_DAMAGE || scanner.has_salvaged) && scanner.has_events && scanner.base == 0;
    if (rc == ERROR_DAMAGE) {
        importer_add_damage(importer, err);
        rc = 0;
    }
    if (rc == 0 && may_have_lost_base)
        rc = borrow_base(trace, entry, &scanner.base, err);
    if (rc == 0 && converter.untimed_count > 0)
        report_caveat(&trace->report, TOPIC_DROPPED_EVENTS, "%s: left out %" PRIu64 " events that have no ph or no ts",
                      importer->file_name, converter.untimed_count);
    if (importer->job.world_size == 0)
        importer->job = scanner.job;
    converter_free(&converter);
    scanner_close(&scanner);
    return rc != 0 ? rc : importer_end_file(importer, scanner.base, err);
}

int chrome_parse_rank(struct trace *trace, const struct rank *rank, struct importer *importer, struct error *err)
{
    int rc = 0;
    while (rc == 0 && importer->file_index < rank_entry_count(rank))
        rc = parse_file(trace, rank, importer, err);
    return rc;
}
