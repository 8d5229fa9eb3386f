/* --compare. The runs are opened one after the other, so they share --memory and --max-open. */
#include "cli/cli.h"
#include "format/run_name.h"
#include "view/compare/comparison.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr unsigned PROBE_TIMEOUT_SECONDS = 2;

static const char *const SIDE_NAMES[SIDE_COUNT] = {"BEFORE", "AFTER"};

struct side_job {
    struct invocation invocation; /* with this side's source as its first operand */
    struct run_diff *diff;
    enum side side;
    bool is_loaded;
};

static int check_views(const struct invocation *invocation, struct tree *tree, struct error *err)
{
    if (views_have_events(tree_views(tree)))
        return 0;
    return error_set(err, ENOTSUP, "%s: %s", invocation->operands[0],
                     tree_trace(tree)->holds_several_runs
                         ? "it holds several runs; give the path of one, or choose one with --trace"
                         : "it has no events in a format that tracemount reads, so it cannot be compared");
}

static int load_digest(struct invocation *invocation, struct tree *tree, struct error *err)
{
    struct side_job *job = CONTAINER_OF(invocation, struct side_job, invocation);
    struct analysis_meter meter = {.tree = tree};
    const struct block_list *digest;
    int rc = check_views(invocation, tree, err);
    if (rc == 0 && progress_start(invocation, analysis_meter_count, &meter))
        rc = analysis_meter_weigh(&meter, err);
    if (rc == 0)
        rc = views_get_digest(tree_views(tree), &digest, err);
    progress_erase();
    if (rc == 0)
        rc = run_diff_add(job->diff, job->side, views_get_analysis(tree_views(tree))->storage, digest, err);
    struct digest_run *run = &job->diff->runs[job->side];
    invocation->has_met_damage = run->is_damaged || report_damage_count(&tree_trace(tree)->report) > 0;
    if (rc == 0 && (run->rank_count == 0 || run->duration == 0))
        rc = error_set(err, ENODATA, "%s: it has no events to compare in the selected ranks and time",
                       invocation->operands[0]);
    job->is_loaded = rc == 0;
    return rc;
}

/* Gives the exit status so far. A run with damage is loaded as far as it can be read. */
static int load_side(const struct invocation *invocation, struct run_diff *diff, enum side side, bool *is_loaded)
{
    struct side_job job = {*invocation, diff, .side = side};
    job.invocation.operands += side;
    messages_set_prefix(side == BEFORE ? "BEFORE: " : "AFTER: ");
    int status = run_batch(&job.invocation, (struct trace_purpose){}, load_digest);
    messages_set_prefix("");
    diff->runs[side].is_damaged |= status == EXIT_DAMAGED;
    *is_loaded = job.is_loaded;
    return status;
}

static bool print_comparison(const struct invocation *invocation, const struct run_diff *diff)
{
    if (invocation->prints_tsv)
        return comparison_write_tsv(diff, stdout);
    struct buffer screen = {};
    comparison_append_screen(diff, (const char *const *)invocation->operands, &screen);
    fputs(buffer_string(&screen), stdout);
    bool is_printed = !screen.failed;
    buffer_free(&screen);
    return is_printed;
}

/* Some jobs have ranks that take no steps, such as a coordinator; then the other run has those too. */
static bool has_lost_steps(const struct digest_run *run, const struct digest_run *other)
{
    return run->ranks_with_steps > 0 && run->ranks_with_steps < run->rank_count &&
           other->ranks_with_steps >= other->rank_count;
}

static int check_run_is_complete(const struct run_diff *diff, enum side side)
{
    const struct digest_run *run = &diff->runs[side];
    bool lacks_steps = has_lost_steps(run, &diff->runs[side == BEFORE ? AFTER : BEFORE]);
    if (run->is_damaged)
        say("--fail-if cannot be checked: %s is damaged", SIDE_NAMES[side]);
    else if (run->lacks_ranks)
        say("--fail-if cannot be checked: ranks of %s are missing; if that is intended, select the others with --ranks",
            SIDE_NAMES[side]);
    else if (lacks_steps)
        say("--fail-if cannot be checked: only %" PRIu64 " of the %" PRIu64 " ranks of %s have steps",
            run->ranks_with_steps, run->rank_count, SIDE_NAMES[side]);
    return run->is_damaged ? EXIT_DAMAGED : run->lacks_ranks || lacks_steps ? EXIT_FAILED : EXIT_DONE;
}

static int check_threshold(const struct run_diff *diff, const struct threshold *threshold)
{
    const char *name = METRIC_NAMES[threshold->metric];
    const struct diff_row *row = run_diff_find_metric(diff, threshold->metric);
    if (row == nullptr || !row->sides[BEFORE].is_present || !row->sides[AFTER].is_present) {
        say("--fail-if cannot be checked: %s %s %s%s",
            row == nullptr ? "neither run" : SIDE_NAMES[row->sides[BEFORE].is_present ? AFTER : BEFORE],
            row == nullptr ? "has" : "has no", name,
            threshold->metric == METRIC_STEP ? "; without steps, use duration_s" : "");
        return EXIT_FAILED;
    }
    double before = row->sides[BEFORE].value, after = row->sides[AFTER].value;
    if (!threshold_is_exceeded(threshold, before, after))
        return EXIT_DONE;
    bool may_be_noise = threshold->metric == METRIC_STEP && diff->spread == SPREAD_CONTAINS_CHANGE;
    say("%s%c%g%% holds: it %s from %s to %s (%s)%s", name, threshold->limits_fall ? '<' : '>', threshold->percent,
        threshold->limits_fall ? "fell" : "rose", format_metric(name, before).text, format_metric(name, after).text,
        before > 0 ? format_relative_change(before, after).text : "any rise from 0 counts",
        may_be_noise ? ", within the spread between steps" : "");
    return EXIT_THRESHOLD_EXCEEDED;
}

/* An error outranks an exceeded threshold. */
static int merge_statuses(int first, int second)
{
    return first == EXIT_DONE || second == EXIT_DONE ? MAX(first, second) : MIN(first, second);
}

static int check_thresholds(const struct run_diff *diff, const struct thresholds *thresholds)
{
    int status = check_run_is_complete(diff, BEFORE);
    status = MAX(status, check_run_is_complete(diff, AFTER));
    if (status != EXIT_DONE)
        return status;
    for (size_t i = 0; i < thresholds->count; i++)
        status = merge_statuses(status, check_threshold(diff, &thresholds->items[i]));
    return status;
}

static int compare_runs(const struct invocation *invocation, struct run_diff *diff)
{
    int status = EXIT_DONE;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        bool is_loaded;
        status = merge_statuses(status, load_side(invocation, diff, side, &is_loaded));
        if (!is_loaded)
            return status;
    }
    struct error err;
    if (run_diff_finish(diff, &err) != 0)
        return fail(&err);
    if (!print_comparison(invocation, diff)) {
        say("out of memory");
        return EXIT_FAILED;
    }
    fflush(stdout); /* so that the result of --fail-if is the last line of a log */
    return invocation->thresholds.count > 0 ? merge_statuses(status, check_thresholds(diff, &invocation->thresholds))
                                            : status;
}

int mode_compare(struct invocation *invocation)
{
    /* A mistyped AFTER must not cost the analysis of BEFORE. */
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        if (run_name_stat(invocation->operands[side], &(struct stat){}) != 0) {
            say("%s: %s: %m", SIDE_NAMES[side], invocation->operands[side]);
            return EXIT_FAILED;
        }
    }
    struct run_diff diff = {};
    int status = compare_runs(invocation, &diff);
    run_diff_free(&diff);
    return status;
}

/* Listing a large directory or archive can take minutes, so a child does it, and a timeout counts as a trace. */
static bool may_be_trace(const char *path)
{
    pid_t child = fork();
    if (child == 0) {
        struct tree *tree;
        struct error err;
        signal(SIGALRM, SIG_DFL);
        alarm(PROBE_TIMEOUT_SECONDS);
        int rc =
            tree_open(path, &(struct tracemount_options){.no_cache = true}, &(struct trace_purpose){}, &tree, &err);
        _exit(rc == 0 && views_have_events(tree_views(tree)) ? EXIT_DONE : EXIT_FAILED);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child &&
           (WIFEXITED(status) ? WEXITSTATUS(status) == EXIT_DONE : WTERMSIG(status) == SIGALRM);
}

void suggest_comparison(const struct invocation *invocation, struct error *err)
{
    size_t length = strlen(err->text);
    if (may_be_trace(invocation->operands[1]))
        snprintf(err->text + length, sizeof err->text - length, ". To compare two runs: tracemount --compare %s %s",
                 invocation->operands[0], invocation->operands[1]);
}
