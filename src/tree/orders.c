/* Tells the prefetcher where a reader is in the order of the folder that it is going through. */
#include "tree/internal.h"

#include <stdlib.h>

static struct blob *blob_by_name(struct sequence *sequence, size_t position)
{
    return CONTAINER_OF(sequence, struct tree, orders.by_name)->trace->catalog.entries.items[position].blob;
}

static struct blob *blob_by_rank(struct sequence *sequence, size_t position)
{
    return CONTAINER_OF(sequence, struct tree, orders.by_rank)->trace->ranks.all.items[position].blob;
}

int orders_init(struct tree *tree, struct error *err)
{
    struct orders *orders = &tree->orders;
    struct trace *trace = tree->trace;
    orders->by_name = (struct sequence){.count = trace->catalog.entries.count, .blob_at = blob_by_name};
    orders->prefetcher = prefetcher_new(trace->workers, trace->options.memory);
    return orders->prefetcher != nullptr ? 0 : error_no_memory(err);
}

void orders_free(struct orders *orders)
{
    prefetcher_free(orders->prefetcher);
    free(orders->rank_of);
}

static int place_ranks(void *context, struct error *err)
{
    struct tree *tree = context;
    struct trace *trace = tree->trace;
    int rc = trace_find_ranks(trace, err);
    if (rc != 0)
        return rc;
    if ((tree->orders.rank_of = calloc(trace->catalog.entries.count, sizeof *tree->orders.rank_of)) == nullptr)
        return error_no_memory(err);
    for (uint32_t position = 0; position < trace->ranks.all.count; position++)
        tree->orders.rank_of[trace->ranks.all.items[position].entry] = position;
    tree->orders.by_rank = (struct sequence){.count = trace->ranks.all.count, .blob_at = blob_by_rank};
    return 0;
}

int orders_place_ranks(struct tree *tree, struct error *err)
{
    return once_run(&tree->orders.ranks_placed, place_ranks, tree, err);
}

static struct blob *blob_by_text(struct sequence *sequence, size_t position)
{
    return views_text(CONTAINER_OF(sequence, struct tree, orders.by_text)->views, position);
}

static int place_texts(void *context, struct error *err)
{
    struct tree *tree = context;
    int rc = views_select(tree->views, err);
    if (rc == 0)
        tree->orders.by_text = (struct sequence){
            .count = trace_filter_count_files(views_get_filter(tree->views)), .blob_at = blob_by_text, .dear = true};
    return rc;
}

int orders_place_texts(struct tree *tree, struct error *err)
{
    return once_run(&tree->orders.texts_placed, place_texts, tree, err);
}

static struct blob *get_parquet_blob(struct sequence *sequence, size_t position)
{
    return tree_blob(CONTAINER_OF(sequence, struct tree, orders.by_parquet), node_of(AREA_PARQUET, position));
}

static int list_parquet_files(void *context, struct error *err)
{
    struct tree *tree = context;
    int rc = parquet_files_list(views_get_parquet_files(tree->views), err);
    if (rc == 0)
        tree->orders.by_parquet = (struct sequence){.count = trace_filter_count_files(views_get_filter(tree->views)),
                                                    .blob_at = get_parquet_blob,
                                                    .is_made_whole = true};
    return rc;
}

int orders_list_parquet_files(struct tree *tree, struct error *err)
{
    return once_run(&tree->orders.parquet_listed, list_parquet_files, tree, err);
}

static void visit_file(struct tree *tree, uint32_t number)
{
    struct orders *orders = &tree->orders;
    const struct ranks *ranks = &tree->trace->ranks;
    struct entry *entry = &tree->trace->catalog.entries.items[number];
    if (orders->in_ranks && ranks->all.count > 0 && ranks->all.items[orders->rank_of[number]].blob == entry->blob)
        prefetcher_visit(orders->prefetcher, &orders->by_rank, orders->rank_of[number]);
    else
        prefetcher_visit(orders->prefetcher, &orders->by_name, number);
}

void orders_visit(struct tree *tree, uint64_t node)
{
    struct sequence *sequence = area_of(node) == AREA_RANK ? &tree->orders.by_rank : &tree->orders.by_text;
    if (area_of(node) == AREA_RANK || area_of(node) == AREA_TEXT)
        prefetcher_visit(tree->orders.prefetcher, sequence, number_of(node));
    else if (area_of(node) == AREA_PARQUET)
        prefetcher_visit(tree->orders.prefetcher, &tree->orders.by_parquet, number_of(node));
    else if (area_of(node) == AREA_FILE && number_of(node) < tree->trace->catalog.entries.count)
        visit_file(tree, number_of(node));
}
