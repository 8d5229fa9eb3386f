#include "analysis/diagnosis/findings.h"

#include "analysis/diagnosis/diagnosis_text.h"
#include "analysis/diagnosis/idle_diagnosis.h"
#include "analysis/diagnosis/metrics.h"
#include "base/human_format.h"

#include <stdlib.h>

constexpr size_t MAX_CAVEATS = 20; /* of one kind */
constexpr uint64_t MIN_CLOCK_SKEW = 1'000'000;

static const struct schema FINDING_SCHEMA = {.columns = {
                                                 COLUMN(struct finding_row, level, COLUMN_TEXT, "level"),
                                                 COLUMN(struct finding_row, kind, COLUMN_TEXT, "kind"),
                                                 COLUMN(struct finding_row, ranks, COLUMN_TEXT, "ranks"),
                                                 COLUMN(struct finding_row, name, COLUMN_NAME, "name"),
                                                 COLUMN(struct finding_row, step, COLUMN_OPTIONAL, "step"),
                                                 COLUMN(struct finding_row, start, COLUMN_OPTIONAL_SECONDS, "start_s"),
                                                 COLUMN(struct finding_row, end, COLUMN_OPTIONAL_SECONDS, "end_s"),
                                                 COLUMN(struct finding_row, time, COLUMN_OPTIONAL_SECONDS, "seconds"),
                                                 COLUMN(struct finding_row, text, COLUMN_TEXT, "text"),
                                             }};

static const struct schema SUSPECT_SCHEMA = {.id = 2,
                                             .columns = {COLUMN(struct suspect_row, label, COLUMN_RANK, nullptr)}};

struct findings {
    struct evidence evidence;
    struct table_writer *writer;
    struct buffer text, ranks;                 /* of the next row */
    ARRAY(const char *) messages[TOPIC_COUNT]; /* that reading the trace gave, sorted */
};

static void write_finding(struct findings *findings, struct finding_row row)
{
    row.text = buffer_string(&findings->text);
    row.ranks = buffer_string(&findings->ranks);
    if (!findings->text.failed && !findings->ranks.failed)
        table_append(findings->writer, &FINDING_SCHEMA, &row);
    findings->text.length = findings->ranks.length = 0;
}

static void write_warning(struct findings *findings, const char *kind, int64_t time)
{
    write_finding(findings,
                  (struct finding_row){"warning", kind, .step = ABSENT, .start = ABSENT, .end = ABSENT, .time = time});
}

static int write_diagnosis(struct findings *findings, struct error *err)
{
    static const char *const KIND_NAMES[] = {"undetermined", "straggler", "slow_step", "moving_straggler", "balanced"};
    const struct evidence *evidence = &findings->evidence;
    struct diagnosis diagnosis = {};
    struct blame blame = {};
    struct idle_diagnosis idle = {};
    int rc = diagnose(evidence, &diagnosis, err);
    if (rc == 0 && (rc = find_blame(evidence, &diagnosis, &blame, err)) == 0 && blame.name == 0)
        withdraw_unexplained_first_step(evidence, &diagnosis);
    if (rc == 0 && (rc = diagnose_idle_time(evidence, &idle, err)) == 0 && idle_diagnosis_is_main(&idle, &diagnosis))
        rc = idle_diagnosis_write(&idle, findings->writer, &FINDING_SCHEMA, err);
    if (rc == 0) {
        struct finding_row row = {"diagnosis",
                                  KIND_NAMES[diagnosis.kind],
                                  .name = blame.name,
                                  .step = diagnosis.kind == DIAGNOSIS_SLOW_STEP ? diagnosis.episodes[0].episode.step
                                                                                : ABSENT,
                                  .start = diagnosis.start,
                                  .end = diagnosis.end,
                                  .time = diagnosis.kind != DIAGNOSIS_UNDETERMINED ? (int64_t)diagnosis.loss : ABSENT};
        append_suspect_list(&findings->ranks, evidence, &diagnosis);
        append_diagnosis_text(&findings->text, evidence, &diagnosis, &blame);
        write_finding(findings, row);
        ARRAY_EACH(suspect, &diagnosis.suspects)
            table_append(findings->writer, &SUSPECT_SCHEMA,
                         &(struct suspect_row){evidence->workers.all.items[*suspect].label});
    }
    if (rc == 0 && !idle_diagnosis_is_main(&idle, &diagnosis))
        rc = idle_diagnosis_write(&idle, findings->writer, &FINDING_SCHEMA, err);
    free(diagnosis.suspects.items);
    return rc;
}

static void write_missing_ranks(struct findings *findings)
{
    const struct evidence *evidence = &findings->evidence;
    if (!evidence->is_partial)
        return;
    buffer_append(&findings->ranks, evidence->missing_ranks.data, evidence->missing_ranks.length);
    findings->ranks.failed |= evidence->missing_ranks.failed;
    if (evidence->missing_count > 0)
        buffer_printf(&findings->text, "%s of %s %s missing", format_count(evidence->missing_count, nullptr).text,
                      format_count(evidence->world_size, "rank").text, evidence->missing_count == 1 ? "is" : "are");
    else
        buffer_append_string(&findings->text, "Some of the job's ranks are missing");
    buffer_append_string(&findings->text, ", so the slowest may not be here.");
    write_warning(findings, "missing_ranks", ABSENT);
}

static void write_unmatched(struct findings *findings)
{
    const struct evidence *evidence = &findings->evidence;
    const struct matching_row *matching = &evidence->matching;
    uint64_t group_count = evidence->is_partial ? 0 : matching->incomplete_group_count;
    bool has_calls = matching->unmatched_calls + matching->unmatched_messages > 0;
    /* A window or damage cuts operations in two. */
    if ((!has_calls && group_count == 0) || evidence->is_damaged ||
        trace_filter_has_window(evidence->tables->analysis->filter))
        return;
    buffer_append_string(&findings->text, has_calls ? "No counterpart was found for " : "");
    if (matching->unmatched_calls > 0)
        buffer_printf(&findings->text, "%s%s", format_count(matching->unmatched_calls, "collective call").text,
                      matching->unmatched_messages > 0 ? " and " : "");
    if (matching->unmatched_messages > 0)
        buffer_append_string(&findings->text, format_count(matching->unmatched_messages, "message").text);
    if (group_count > 0)
        buffer_printf(&findings->text, "%s %s, a member has no calls", has_calls ? ", and in" : "In",
                      format_count(group_count, "group").text);
    buffer_append_string(&findings->text, "; waiting there is not counted.");
    write_warning(findings, "unmatched", ABSENT);
}

static void write_clock_skew(struct findings *findings)
{
    const struct evidence *evidence = &findings->evidence;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (size_t index = 0; index < evidence->workers.all.count; index++) {
        lowest = MIN(lowest, evidence->clock_offsets[index]);
        highest = MAX(highest, evidence->clock_offsets[index]);
    }
    uint64_t skew = evidence->workers.all.count > 0 ? (uint64_t)highest - (uint64_t)lowest : 0;
    if (evidence->matching.has_inconsistent_clocks)
        buffer_append_string(&findings->text, "The ranks' clocks disagree, and no fixed offsets correct them all.");
    else if (skew >= MIN_CLOCK_SKEW)
        buffer_printf(&findings->text, "The ranks' clocks differ by up to %s; the analysis corrects for that.",
                      format_duration(skew).text);
    else
        return;
    write_warning(findings, "clock_skew", (int64_t)MIN(skew, (uint64_t)INT64_MAX));
}

static int compare_messages(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The builder's recorder holds the warnings of all that it depends on, also of what came from the index. */
static int load_messages(struct findings *findings, struct error *err)
{
    struct report *report = &findings->evidence.tables->analysis->filter->trace->report;
    const struct report_log *log = nullptr;
    report_copy_log(report, &log);
    for (size_t i = 0; log != nullptr && i < log->count; i++) {
        enum message_topic topic;
        const char *message = report_get_message(report, log->message_indexes[i], &topic);
        const char **slot = array_push(&findings->messages[topic]);
        if (slot == nullptr)
            return error_no_memory(err);
        *slot = message;
    }
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        array_sort(&findings->messages[topic], compare_messages);
    findings->evidence.is_damaged |= findings->messages[TOPIC_DAMAGE].count > 0;
    return 0;
}

static void write_messages(struct findings *findings, enum message_topic topic, const char *kind)
{
    size_t count = findings->messages[topic].count;
    for (size_t i = 0; i < MIN(count, MAX_CAVEATS); i++) {
        buffer_append_string(&findings->text, findings->messages[topic].items[i]);
        if (i + 1 == MAX_CAVEATS && count > MAX_CAVEATS)
            buffer_printf(&findings->text, " (and %s more)", format_count(count - MAX_CAVEATS, nullptr).text);
        write_warning(findings, kind, ABSENT);
    }
}

static void write_damage(struct findings *findings)
{
    size_t count =
        MAX(findings->messages[TOPIC_DAMAGE].count, findings->evidence.tables->analysis->span.damaged_file_count);
    if (count == 0)
        return;
    buffer_printf(&findings->text, "%s %s damaged: the diagnosis and the figures lack all that follows the damage.",
                  format_count(count, "file").text, count == 1 ? "is" : "are");
    write_warning(findings, "damage", ABSENT);
}

static int build_findings(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct findings findings = {.evidence.tables = tables, .writer = writer};
    int rc = evidence_load(&findings.evidence, err);
    if (rc == 0 && (rc = load_messages(&findings, err)) == 0 && (rc = write_diagnosis(&findings, err)) == 0) {
        write_damage(&findings);
        write_missing_ranks(&findings);
        write_unmatched(&findings);
        write_clock_skew(&findings);
        write_messages(&findings, TOPIC_EXCLUDED_FILE, "excluded_file");
        write_messages(&findings, TOPIC_DROPPED_EVENTS, "dropped_events");
        rc = findings.text.failed || findings.ranks.failed ? error_no_memory(err)
                                                           : write_metrics(&findings.evidence, writer, err);
    }
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        free((void *)findings.messages[topic].items);
    buffer_free(&findings.text);
    buffer_free(&findings.ranks);
    evidence_free(&findings.evidence);
    return rc;
}

#define FINDINGS_TABLE(schema) {&(schema), SLOT_FINDINGS, build_findings, PART_DETAIL, &WORKER_WAIT_TABLE, 8 * MIB}
const struct run_table FINDING_TABLE = FINDINGS_TABLE(FINDING_SCHEMA);
const struct run_table METRIC_TABLE = FINDINGS_TABLE(METRIC_SCHEMA);
const struct run_table SUSPECT_TABLE = FINDINGS_TABLE(SUSPECT_SCHEMA);
