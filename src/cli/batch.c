/* What the modes with no mount have in common. */
#include "base/text.h"
#include "cli/cli.h"

#include <signal.h>
#include <stdio.h>

static struct workers *_Atomic cancellable;
static volatile sig_atomic_t caught;

static void on_signal(int number)
{
    caught = number;
    struct workers *workers = cancellable;
    if (workers != nullptr)
        workers_cancel(workers);
}

static void set_signal_handler(void (*handler)(int))
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        /* A second signal ends the program at once. One that is ignored, as under nohup, stays so. */
        struct sigaction action = {.sa_handler = handler, .sa_flags = (int)SA_RESETHAND}, before;
        if (sigaction(numbers[i], nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, nullptr);
    }
}

int batch_carry_on(struct invocation *invocation, struct tree *tree, int rc, const struct error *err)
{
    if (rc == 0 || rc == EINTR || rc == OUTPUT_FAILED)
        return rc;
    if (rc == ERROR_DAMAGE) {
        report_damage(&tree_trace(tree)->report, err->text);
        invocation->has_met_damage = true;
    } else {
        say("%s", err->text);
        invocation->has_failed = true;
    }
    return 0;
}

void batch_check_narrowing(const struct invocation *invocation, const struct tree *tree, uint64_t node)
{
    if (!tree_can_be_narrowed(tree, node))
        warn_of_narrowing(invocation,
                          "on files/, ranks/ or summary/ranks.tsv; for a part of the run, use text/ or merged/");
}

static int list_refusal(const struct error *err)
{
    struct buffer line = {0};
    text_escape_string(&line, err->text);
    printf(DAMAGED_KEY "%s\n", buffer_string(&line));
    buffer_free(&line);
    return EXIT_DAMAGED;
}

int run_batch(struct invocation *invocation, struct trace_purpose purpose,
              int (*work)(struct invocation *, struct tree *, struct error *))
{
    struct error err;
    struct tree *tree;
    if (open_source_tree(invocation, purpose, &tree, &err) != 0)
        return invocation->lists_damage && err.code == ERROR_DAMAGE ? list_refusal(&err) : fail(&err);
    struct trace *trace = tree_trace(tree);
    cancellable = trace->workers;
    set_signal_handler(on_signal);
    workers_adopt_caller(trace->workers);
    int rc = work(invocation, tree, &err);
    task_end();
    progress_stop();
    cancellable = nullptr;
    if (caught == 0 && batch_carry_on(invocation, tree, rc, &err) != 0)
        invocation->has_failed = fail(&err);
    /* Otherwise damage that only a prefetch came across is in no file that was asked for. */
    bool all_counts = purpose.indexing || invocation->trace.salvage;
    bool damaged = invocation->has_met_damage || (all_counts && report_damage_count(&trace->report) > 0);
    damaged |= trace_may_lack_files(trace) && !invocation->wants_named_files;
    int status = invocation->has_failed ? EXIT_FAILED : damaged ? EXIT_DAMAGED : EXIT_DONE;
    if (tree_close(tree, &err) != 0 && purpose.indexing)
        status = EXIT_FAILED;
    set_signal_handler(SIG_DFL);
    if (caught != 0)
        raise(caught);
    return status;
}
