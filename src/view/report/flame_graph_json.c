/* The flame graph: the call paths with the most inclusive time. A parent always sorts before its children, so any
 * prefix of that order is a tree. */
#include "analysis/rank/call_tree.h"
#include "analysis/run/call_paths.h"
#include "base/heap.h"
#include "view/report/json_values.h"
#include "view/report/sections.h"

constexpr size_t MAX_FRAMES = 6000;
constexpr size_t MAX_NAMES_SIZE = 300 * KIB; /* no name starts beyond it */
constexpr size_t MAX_TREE_NODES = 32768;     /* more start a new tree, and the script merges the trees */

#define STEP_PREFIX "ProfilerStep#"

struct flame_frame {
    uint64_t id, parent_id; /* the root's is 0 */
    uint64_t inclusive, exclusive;
    uint32_t name;
};

struct flame_graph {
    struct call_tree tree;
    uint32_t stack[MAX_PATH_DEPTH + 1]; /* the nodes of the current path, by depth */
    uint64_t flushed_node_count;
    ARRAY(struct flame_frame) frames; /* a heap, until it is written */
    uint64_t total;
    bool is_pruned;
    struct id_map name_indexes, frame_indexes;
};

static int compare_frames(const void *a, const void *b)
{
    const struct flame_frame *first = a, *second = b;
    int order = compare_unsigned(second->inclusive, first->inclusive);
    return order != 0 ? order : compare_unsigned(first->id, second->id);
}

static bool is_smaller_frame(void *, const struct flame_frame *first, const struct flame_frame *second)
{
    return compare_frames(first, second) > 0;
}

/* False when out of memory, like the next two. */
static bool keep_if_large(struct flame_graph *graph, const struct flame_frame *frame)
{
    auto heap = &graph->frames;
    if (heap->count < MAX_FRAMES) {
        if (array_push(heap) == nullptr)
            return false;
        heap->items[heap->count - 1] = *frame;
        heap_sift_up(heap, is_smaller_frame, nullptr);
        return true;
    }
    graph->is_pruned = true;
    if (is_smaller_frame(nullptr, heap->items, frame)) {
        heap->items[0] = *frame;
        heap_sift_down(heap, is_smaller_frame, nullptr);
    }
    return true;
}

static void add_saturating(uint64_t *sum, uint64_t value)
{
    *sum += MIN(value, UINT64_MAX - *sum);
}

/* Replaces the tree with one that has only the current path, down to `depth`. */
static bool flush_tree(struct flame_graph *graph, uint32_t depth)
{
    struct call_tree tree = graph->tree;
    graph->tree = (struct call_tree){};
    uint64_t *inclusive = calloc(tree.nodes.count, sizeof *inclusive), base = graph->flushed_node_count;
    bool has_memory = inclusive != nullptr && call_tree_add_root(&graph->tree) != NO_NODE;
    for (size_t index = tree.nodes.count - 1; has_memory && index > 0; index--) {
        const struct call_node *node = &tree.nodes.items[index];
        add_saturating(&inclusive[index], node->time);
        add_saturating(node->parent != 0 ? &inclusive[node->parent] : &graph->total, inclusive[index]);
        struct flame_frame frame = {base + index, node->parent != 0 ? base + node->parent : 0, inclusive[index],
                                    node->time, node->symbol->id};
        has_memory = frame.inclusive == 0 || keep_if_large(graph, &frame);
    }
    for (uint32_t level = 1; has_memory && level <= depth; level++) {
        const struct symbol *symbol = tree.nodes.items[graph->stack[level]].symbol;
        graph->stack[level] = call_tree_add_child(&graph->tree, graph->stack[level - 1], symbol);
        has_memory = graph->stack[level] != NO_NODE;
    }
    graph->flushed_node_count += tree.nodes.count;
    free(inclusive);
    call_tree_free(&tree);
    return has_memory;
}

/* All steps become one frame; a frame for each would leave every function too narrow to read. */
static bool add_path(struct flame_graph *graph, struct symbols *symbols, const struct call_path_row *row)
{
    const struct symbol *symbol = symbols_get(symbols, row->name);
    if (strncmp(symbol->name, STEP_PREFIX, strlen(STEP_PREFIX)) == 0)
        symbol = symbols_intern(symbols, STEP_PREFIX "*", symbol->category);
    if (symbol == nullptr || (graph->tree.nodes.count == MAX_TREE_NODES && !flush_tree(graph, row->depth - 1)))
        return false;
    uint32_t parent = graph->stack[row->depth - 1], node = call_tree_find_child(&graph->tree, parent, symbol);
    if (node == NO_NODE && (node = call_tree_add_child(&graph->tree, parent, symbol)) == NO_NODE)
        return false;
    graph->stack[row->depth] = node;
    add_saturating(&graph->tree.nodes.items[node].time, row->time);
    return true;
}

static int select_frames(struct flame_graph *graph, struct run_tables *tables, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &CALL_PATH_TABLE);
    bool has_memory = call_tree_add_root(&graph->tree) != NO_NODE;
    for (const struct call_path_row *row; has_memory && (row = table_read(&reader)) != nullptr;)
        has_memory = add_path(graph, reader.storage.symbols, row);
    return table_reader_close(&reader, has_memory && flush_tree(graph, 0) ? 0 : error_no_memory(err), err);
}

/* Drops the smallest frames if their names exceed MAX_NAMES_SIZE. */
static int write_names(struct flame_graph *graph, const struct symbols *symbols, struct text_writer *writer,
                       struct error *err)
{
    int rc = 0;
    size_t count = 0;
    for (size_t size = 0; rc == 0 && count < graph->frames.count && size < MAX_NAMES_SIZE; count++) {
        uint32_t name = graph->frames.items[count].name;
        if (id_map_get(&graph->name_indexes, name) != ID_MISSING)
            continue;
        size_t start = writer->text.length;
        json_append_separator(&writer->text, count);
        json_append_text(&writer->text, symbols_get(symbols, name)->name);
        size += writer->text.length - start;
        rc = id_map_put(&graph->name_indexes, name, (uint32_t)graph->name_indexes.count)
                 ? text_writer_end_line(writer, err)
                 : error_no_memory(err);
    }
    graph->is_pruned |= count < graph->frames.count;
    graph->frames.count = count;
    return rc;
}

static int write_graph(struct flame_graph *graph, const struct symbols *symbols, struct text_writer *writer,
                       struct error *err)
{
    struct buffer *out = &writer->text;
    array_sort(&graph->frames, compare_frames);
    buffer_printf(out, "{\"total\":%" PRIu64 ",\"names\":[", graph->total);
    int rc = write_names(graph, symbols, writer, err);
    buffer_printf(out, "],\"isPruned\":%s,\"frames\":[", graph->is_pruned ? "true" : "false");
    for (uint32_t index = 0; rc == 0 && index < graph->frames.count; index++) {
        const struct flame_frame *frame = &graph->frames.items[index];
        buffer_printf(out, "%s[%" PRIu32 ",%" PRIu32 ",%" PRIu64 ",%" PRIu64 "]", index > 0 ? "," : "",
                      frame->parent_id != 0 ? id_map_get(&graph->frame_indexes, frame->parent_id) : 0,
                      id_map_get(&graph->name_indexes, frame->name), frame->inclusive, frame->exclusive);
        rc = id_map_put(&graph->frame_indexes, frame->id, index + 1) ? text_writer_end_line(writer, err)
                                                                     : error_no_memory(err);
    }
    buffer_append_string(out, "]}");
    return rc;
}

int flame_graph_json_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct flame_graph graph = {};
    int rc = select_frames(&graph, tables, err);
    if (rc == 0 && graph.frames.count > 0)
        rc = write_graph(&graph, tables->analysis->storage.symbols, writer, err);
    else
        buffer_append_string(&writer->text, "null");
    call_tree_free(&graph.tree);
    free(graph.frames.items);
    id_map_free(&graph.name_indexes);
    id_map_free(&graph.frame_indexes);
    return rc;
}
