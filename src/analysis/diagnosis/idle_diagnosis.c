#include "analysis/diagnosis/idle_diagnosis.h"

#include "analysis/diagnosis/diagnosis_text.h"
#include "analysis/diagnosis/findings.h"
#include "base/human_format.h"

constexpr double MIN_IDLE_SHARE = 0.1;
constexpr double MIN_DOMINANT_IDLE_SHARE = 0.5;
constexpr size_t MAX_NAME_LENGTH = 100;

int diagnose_idle_time(const struct evidence *evidence, struct idle_diagnosis *idle, struct error *err)
{
    struct table_reader reader = run_table_read(evidence->tables, &STEP_TABLE);
    *idle = (struct idle_diagnosis){};
    TABLE_EACH(struct step_row, step, &reader) {
        if (step->number == ABSENT && step->gpu.span != ABSENT) {
            idle->gpu_span += (uint64_t)step->gpu.span;
            idle->file_count++;
        }
    }
    int rc = table_reader_close(&reader, 0, err);
    return rc != 0 || idle->file_count == 0 ? rc : idle_totals_compute(evidence->tables->analysis, &idle->totals, err);
}

static double get_idle_share(const struct idle_diagnosis *idle)
{
    return idle->gpu_span > 0 ? (double)idle->totals.time / (double)idle->gpu_span : 0;
}

bool idle_diagnosis_is_main(const struct idle_diagnosis *idle, const struct diagnosis *ranks)
{
    return ranks->kind == DIAGNOSIS_UNDETERMINED
               ? ranks->obstacle == OBSTACLE_ONE_RANK
               : ranks->kind == DIAGNOSIS_BALANCED && get_idle_share(idle) >= MIN_DOMINANT_IDLE_SHARE;
}

static void append_text(struct buffer *text, const struct idle_diagnosis *idle, const struct symbols *symbols)
{
    static const char *const EXPLANATIONS[IDLE_CAUSE_COUNT] = {
        [IDLE_HOST] = "the CPU launches work late",
        [IDLE_QUEUED] = "gaps between kernels that were launched in time",
        [IDLE_SYNCHRONIZATION] = "the host waits for the GPU, and only then launches more",
        [IDLE_DATA_LOADING] = "the host waits for input",
        [IDLE_COMMUNICATION] = "the host communicates",
        [IDLE_GARBAGE_COLLECTION] = "the host collects garbage",
        [IDLE_UNKNOWN] = "the trace lacks the launches",
    };
    const struct idle_cause_total *cause = &idle->totals.causes[0];
    double total = (double)idle->totals.time;
    buffer_printf(text, "%s idle for %s of the time. The main cause is %s (%s of that): %s.",
                  idle->file_count > 1 ? "The GPUs are" : "The GPU is",
                  format_percent(total, (double)idle->gpu_span).text, get_idle_cause_name(cause->cause),
                  format_percent((double)cause->time, total).text, EXPLANATIONS[cause->cause]);
    if (cause->name == 0)
        return;
    buffer_append_string(text, " Look first at ");
    append_prefix(text, symbols_get(symbols, cause->name)->name, MAX_NAME_LENGTH);
    buffer_printf(text, " (%s).", format_percent((double)cause->name_time, total).text);
}

int idle_diagnosis_write(const struct idle_diagnosis *idle, struct table_writer *writer, const struct schema *schema,
                         struct error *err)
{
    if (get_idle_share(idle) < MIN_IDLE_SHARE)
        return 0;
    const struct idle_cause_total *cause = &idle->totals.causes[0];
    struct buffer text = {};
    append_text(&text, idle, writer->storage.symbols);
    table_append(writer, schema,
                 &(struct finding_row){"diagnosis", "gpu_idle", "", cause->name, ABSENT, ABSENT, ABSENT,
                                       (int64_t)round_duration((double)cause->time / (double)idle->file_count),
                                       buffer_string(&text)});
    int rc = text.failed ? error_no_memory(err) : 0;
    buffer_free(&text);
    return rc;
}
