#include "tree/internal.h"

#include "base/text.h"
#include "codec/inflater.h"
#include "format/opening.h"

#include <stdlib.h>
#include <unistd.h>

int tree_open(const char *source, const struct tracemount_options *options, const struct trace_purpose *purpose,
              struct tree **opened, struct error *err)
{
    struct tree *tree = calloc(1, sizeof *tree);
    if (tree == nullptr)
        return error_no_memory(err);
    int rc = trace_open(source, options, purpose, &tree->trace, err);
    if (rc != 0) {
        free(tree);
        return rc;
    }
    if ((rc = views_new(tree->trace, &tree->views, err)) == 0) {
        indexer_init(&tree->indexer, tree->views);
        rc = orders_init(tree, err);
    }
    struct error ignored;
    if (rc != 0)
        (void)tree_close(tree, &ignored);
    else
        *opened = tree;
    return rc;
}

int tree_close(struct tree *tree, struct error *err)
{
    bool stopped = trace_stop(tree->trace);
    int rc = trace_save(tree->trace, err);
    if (stopped) {
        trace_close_streams(tree->trace);
        views_free(tree->views);
        trace_free(tree->trace);
        orders_free(&tree->orders);
        indexer_free(&tree->indexer);
        free(tree);
    }
    return rc;
}

struct trace *tree_trace(const struct tree *tree)
{
    return tree->trace;
}

struct views *tree_views(const struct tree *tree)
{
    return tree->views;
}

struct indexer *tree_indexer(struct tree *tree)
{
    return &tree->indexer;
}

/* nullptr for a view or a folder. */
static const struct source_file *source_of(const struct tree *tree, uint64_t node)
{
    const struct trace *trace = tree->trace;
    if (area_of(node) == AREA_RANK)
        return catalog_entry(&trace->catalog, trace->ranks.all.items[number_of(node)].entry)->file;
    return area_of(node) == AREA_FILE ? catalog_entry(&trace->catalog, number_of(node))->file : nullptr;
}

/* That of the source file, once it has been used. */
static int64_t modified_of(const struct tree *tree, uint64_t node)
{
    const struct source_file *file = source_of(tree, node);
    struct source_identity identity;
    return file != nullptr && source_file_identity_at_hand(file, &identity) ? identity.modified : tree->trace->modified;
}

bool tree_stat_at_hand(struct tree *tree, uint64_t node, struct tree_stat *status)
{
    struct blob *blob = tree_blob(tree, node);
    *status = (struct tree_stat){.is_folder = blob == nullptr};
    bool known = blob == nullptr || blob_size_at_hand(blob, &status->size);
    status->modified = modified_of(tree, node);
    return known;
}

void tree_expect(struct tree *tree, uint64_t node)
{
    if (!tree_is_folder(tree, node)) {
        indexer_stand_back(&tree->indexer);
        orders_visit(tree, node);
    }
}

int tree_stat(struct tree *tree, uint64_t node, struct tree_stat *status, struct error *err)
{
    struct blob *blob = tree_blob(tree, node);
    *status = (struct tree_stat){.is_folder = blob == nullptr};
    tree_expect(tree, node);
    int rc = blob != nullptr ? blob_measure(blob, &status->size, err) : 0;
    status->modified = modified_of(tree, node);
    return rc;
}

bool tree_fails_at_open(uint64_t node)
{
    return area_of(node) == AREA_PARQUET;
}

void tree_discard_content(struct tree *tree, uint64_t node)
{
    if (area_of(node) == AREA_PARQUET)
        parquet_files_discard(views_get_parquet_files(tree->views), number_of(node));
}

static int begin_read(struct tree *tree, uint64_t node, struct error *err)
{
    if (tree_is_folder(tree, node))
        return error_set(err, EISDIR, "is a folder");
    indexer_stand_back(&tree->indexer);
    return 0;
}

int tree_read(struct tree *tree, uint64_t node, uint64_t offset, void *bytes, size_t length, size_t *got,
              struct error *err)
{
    *got = 0;
    int rc = begin_read(tree, node, err);
    if (rc == 0)
        rc = blob_read(tree_blob(tree, node), offset, bytes, length, got, err);
    prefetcher_count_read(tree->orders.prefetcher, tree_blob(tree, node), *got);
    return rc;
}

int tree_borrow(struct tree *tree, uint64_t node, uint64_t offset, size_t length, struct loan *loan, struct error *err)
{
    int rc = begin_read(tree, node, err);
    if (rc == 0)
        rc = loan_borrow(loan, tree_blob(tree, node), offset, length, err);
    prefetcher_count_read(tree->orders.prefetcher, tree_blob(tree, node), loan->length);
    return rc;
}

struct analysis_progress tree_get_analysis_progress(struct tree *tree)
{
    struct trace *trace = tree->trace;
    struct analysis_progress progress = analysis_get_progress(views_get_analysis(tree->views));
    const struct rank *rank =
        progress.file_count > 0 ? trace_filter_get_file(views_get_filter(tree->views), 0) : nullptr;
    /* A container may be decoded whole just to find its ranks, which says nothing of their analysis. */
    if (rank == nullptr ||
        (progress.done_count < progress.file_count && rank->blob == catalog_entry(&trace->catalog, rank->entry)->blob))
        progress.done_bytes = MAX(progress.done_bytes, stream_pool_counters(trace->pool).input_passed);
    return progress;
}

static void describe_choice(const struct trace *trace, struct buffer *out)
{
    if (trace->choice == nullptr && trace->catalog.home == CATALOG_ROOT)
        return;
    buffer_append_string(out, "trace: ");
    text_escape_string(out, trace_top(trace)->path);
    buffer_append_string(out, "\n");
}

void tree_describe(struct tree *tree, struct buffer *out)
{
    struct trace *trace = tree->trace;
    unsigned open, peak;
    handles_count(&trace->handles, &open, &peak);
    uint64_t indexed, files;
    indexer_count_files(&tree->indexer, &indexed, &files);
    buffer_printf(out, "pid: %d\nformat: %s\ninflater: %s\nthreads: %u\n", getpid(), trace->format->name, inflater_name,
                  trace->options.threads);
    describe_choice(trace, out);
    buffer_printf(out, "open_files: %u\nopen_files_peak: %u\n", open, peak);
    struct stream_counters bytes = stream_pool_counters(trace->pool);
    buffer_printf(out, "memory_bytes: %" PRIu64 "\nmemory_bytes_peak: %" PRIu64 "\n", bytes.memory, bytes.peak_memory);
    buffer_printf(out, "decoded_bytes: %" PRIu64 "\ndecoded_in_parts_bytes: %" PRIu64 "\n", bytes.decoded,
                  bytes.decoded_in_parts);
    buffer_printf(out, "files: %" PRIu64 "\nindexed_files: %" PRIu64 "\n", files, indexed);
    uint64_t encoded_count = views_get_parquet_files(tree->views)->encoded_count;
    if (encoded_count > 0)
        buffer_printf(out, "encoded_parquet_files: %" PRIu64 "\n", encoded_count);
    struct analysis_progress analysis = tree_get_analysis_progress(tree);
    if (analysis.file_count > 0)
        buffer_printf(out, "ranks_to_survey: %" PRIu64 "\nsurveyed_ranks: %" PRIu64 "\nsurveyed_bytes: %" PRIu64 "\n",
                      analysis.file_count, analysis.done_count, analysis.done_bytes);
}
