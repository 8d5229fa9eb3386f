/* The value of --fail-if: conditions such as step_s>5%, with commas between them. */
#include "analysis/diagnosis/metrics.h"
#include "cli/cli.h"
#include "cli/spelling.h"
#include "cli/values.h"

#include <stdlib.h>

#define SPACES " \t\n"

static void report_unknown_metric(const char *name, size_t length)
{
    struct spelling spelling = spelling_of(name, length);
    struct buffer names = {};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        spelling_consider(&spelling, METRIC_NAMES[metric]);
        buffer_printf(&names, "%s%s", metric > 0 ? ", " : "", METRIC_NAMES[metric]);
    }
    if (spelling.nearest != nullptr)
        say("--fail-if: '%.*s' is not a metric; did you mean %s?", (int)length, name, spelling.nearest);
    else
        say("--fail-if: '%.*s' is not a metric", (int)length, name);
    say("the metrics are %s", buffer_string(&names));
    buffer_free(&names);
}

/* Parses `text`, which follows the metric, up to `end`. Gives nullptr, or what is wrong. */
static const char *parse_limit(const char *text, const char *end, struct threshold *threshold)
{
    text += strspn(text, SPACES);
    if (text == end)
        return "has no > or <; quote the condition, since a shell takes those for redirections";
    if ((*text != '>' && *text != '<') || text[1] == '=')
        return "needs > for a rise or < for a fall";
    threshold->limits_fall = *text++ == '<';
    text += strspn(text, SPACES);
    /* step_s>+5% and step_s<-5% can only mean what they do without the sign. */
    text += *text == (threshold->limits_fall ? '-' : '+');
    char *number_end;
    threshold->percent = strtod(text, &number_end);
    if (number_end == text || number_end != text + strspn(text, "0123456789."))
        return "needs a percentage with no sign, such as 5% or 0.5%";
    text = number_end + strspn(number_end, SPACES);
    if (*text != '%')
        return "needs a percent sign: the limit is a change relative to BEFORE, such as 5%";
    if (text + 1 + strspn(text + 1, SPACES) != end)
        return "has text after its percentage; put commas between conditions";
    return threshold->limits_fall && threshold->percent >= 100 ? "can never hold: no metric falls by more than 100%"
                                                               : nullptr;
}

/* False after printing what is wrong. */
static bool parse_condition(const char *text, const char *end, struct threshold *threshold)
{
    size_t length = strcspn(text, SPACES "<>=!:,");
    enum metric metric = 0;
    while (metric < METRIC_COUNT &&
           (strlen(METRIC_NAMES[metric]) != length || strncmp(METRIC_NAMES[metric], text, length) != 0))
        metric++;
    if (metric == METRIC_COUNT) {
        report_unknown_metric(text, length);
        return false;
    }
    threshold->metric = metric;
    const char *problem = parse_limit(text + length, end, threshold);
    if (problem != nullptr)
        say("--fail-if: '%.*s' %s", (int)(end - text), text, problem);
    return problem == nullptr;
}

const char *parse_thresholds(char *text, void *field)
{
    struct thresholds *thresholds = field;
    for (const char *condition = text, *end;; condition = end + 1) {
        condition += strspn(condition, SPACES);
        end = strchrnul(condition, ',');
        if (strcspn(condition, "<>,") == 0)
            return "conditions with commas between them, such as 'step_s>5%,exposed_comm_s>10%'";
        if (thresholds->count == MAX_THRESHOLDS)
            return "at most 64 conditions";
        if (!parse_condition(condition, end, &thresholds->items[thresholds->count++]))
            return "";
        if (*end == '\0')
            return nullptr;
    }
}
