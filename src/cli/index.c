/* --index and --verify */
#include "cli/cli.h"
#include "tree/verify.h"

#include <stdio.h>

static struct progress_count count_bytes(void *indexer)
{
    struct progress_count count;
    indexer_count_bytes(indexer, &count.done, &count.total);
    return count;
}

struct indexing {
    struct analysis_meter meter;
    atomic_bool is_done;
};

/* The analysis and parquet/ count half each. What they leave are the compressed files that hold no records. */
static struct progress_count count_indexing(void *context)
{
    struct indexing *indexing = context;
    struct indexer *indexer = tree_indexer(indexing->meter.tree);
    struct progress_count files = count_bytes(indexer), analysis = analysis_meter_count(&indexing->meter);
    if (indexing->is_done)
        return (struct progress_count){MAX(files.total, analysis.done), MAX(files.total, analysis.done)};
    size_t file_count = indexer->parquet_file_count, done_count = indexer->parquet_done_count;
    if (done_count < file_count)
        return (struct progress_count){(analysis.done + indexing->meter.weight / file_count * done_count) / 2,
                                       indexing->meter.weight};
    return analysis_meter_is_moving(&indexing->meter) || files.done == files.total ? analysis : files;
}

static int build_index(struct invocation *invocation, struct tree *tree, struct error *err)
{
    struct indexing indexing = {.meter = {.tree = tree}};
    int rc = 0;
    if (progress_start(invocation, count_indexing, &indexing) && (rc = indexer_weigh(tree_indexer(tree), err)) == 0)
        rc = analysis_meter_weigh(&indexing.meter, err);
    if (rc == 0)
        rc = indexer_run(tree_indexer(tree), err);
    indexing.is_done = rc == 0;
    progress_stop();
    return rc;
}

int mode_index(struct invocation *invocation)
{
    if (invocation->trace.no_cache) {
        say("--index would keep nothing under --no-cache");
        return EXIT_USAGE;
    }
    warn_of_narrowing(invocation, "on --index, which covers the whole trace");
    return run_batch(invocation, (struct trace_purpose){.indexing = true, .shard = invocation->shard}, build_index);
}

static int verify(struct invocation *invocation, struct tree *tree, struct error *err)
{
    struct report *report = &tree_trace(tree)->report;
    _Atomic uint64_t records = 0;
    int rc = progress_start(invocation, count_bytes, tree_indexer(tree)) ? indexer_weigh(tree_indexer(tree), err) : 0;
    if (rc == 0)
        rc = trace_verify(tree_indexer(tree), tree_views(tree), &records, err);
    progress_stop();
    uint64_t checked, files;
    indexer_count_files(tree_indexer(tree), &checked, &files);
    if (rc == 0)
        printf("files: %" PRIu64 "\n", files);
    if (rc == 0 && views_have_events(tree_views(tree)))
        printf("records: %" PRIu64 "\n", (uint64_t)records);
    const char *damage;
    for (size_t i = 0; (damage = report_damage_at(report, i)) != nullptr; i++)
        printf(DAMAGED_KEY "%s\n", damage);
    return rc;
}

int mode_verify(struct invocation *invocation)
{
    warn_of_narrowing(invocation, "on --verify, which checks the whole trace");
    invocation->lists_damage = true;
    int status = run_batch(invocation, (struct trace_purpose){.indexing = true, .verifying = true}, verify);
    if (status == EXIT_DAMAGED && invocation->has_salvage_hint && !invocation->quiet) {
        fflush(stdout);
        say("to read what is left of a damaged file, try --salvage");
    }
    return status;
}
