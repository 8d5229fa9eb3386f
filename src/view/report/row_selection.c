#include "view/report/row_selection.h"

#include "base/heap.h"
#include "table/columns.h"

#include <xxhash.h>

/* Once no column is left to drop, the largest of up to this many groups are selected. */
constexpr size_t MAX_GROUPS = 8192;

bool is_column_dropped(const struct selection_rule *rule, size_t dropped_count, const struct column *column)
{
    for (size_t i = 0; i < dropped_count; i++)
        if (strcmp(rule->droppable_columns[i], column->name) == 0)
            return true;
    return false;
}

static bool is_additive(const struct column *column)
{
    return column->type == COLUMN_UNSIGNED || column->type == COLUMN_COUNT || column->type == COLUMN_SECONDS;
}

/* A reader's strings last only until its next row, so the copy refers to interned ones. False when out of memory. */
static bool copy_row(struct selected_row *copy, const struct table_reader *reader, const void *row)
{
    memcpy(copy->bytes, row, MAX_ROW_SIZE);
    SCHEMA_EACH(column, reader->schema) {
        if (column->type != COLUMN_TEXT || column_get_text(column, row) == nullptr)
            continue;
        const struct symbol *symbol = symbols_intern(reader->storage.symbols, column_get_text(column, row), "");
        if (symbol == nullptr)
            return false;
        memcpy(copy->bytes + column->offset, (const void *)&symbol->name, sizeof symbol->name);
    }
    return true;
}

static int compare_rows(const void *a, const void *b)
{
    const struct selected_row *first = a, *second = b;
    int order = compare_unsigned(second->sort_value, first->sort_value);
    return order != 0 ? order : compare_unsigned(first->index, second->index);
}

static bool is_smaller_row(void *, const struct selected_row *first, const struct selected_row *second)
{
    return compare_rows(first, second) > 0;
}

static int select_largest_rows(struct row_selection *selection, struct run_tables *tables,
                               const struct selection_rule *rule, struct error *err)
{
    const struct column *sort_column = schema_find_column(rule->table->schema, rule->sort_column);
    struct table_reader reader = run_table_read(tables, rule->table);
    auto heap = &selection->rows;
    TABLE_EACH(void, row, &reader) {
        uint64_t value = column_get_value(sort_column, row), index = selection->source_row_count++;
        selection->total += value;
        bool is_full = heap->count == MAX_SELECTED_ROWS;
        if (is_full && value <= heap->items[0].sort_value)
            continue;
        struct selected_row *slot = is_full ? heap->items : array_push(heap);
        if (slot == nullptr || !copy_row(slot, &reader, row))
            return table_reader_close(&reader, error_no_memory(err), err);
        slot->sort_value = value;
        slot->index = index;
        if (is_full)
            heap_sift_down(heap, is_smaller_row, nullptr);
        else
            heap_sift_up(heap, is_smaller_row, nullptr);
    }
    selection->group_count = selection->source_row_count;
    return table_reader_close(&reader, 0, err);
}

static uint64_t hash_keys(const struct column *const *keys, const void *row)
{
    uint64_t hash = 0;
    for (; *keys != nullptr; keys++) {
        uint64_t value = column_get_value(*keys, row);
        const char *text = (*keys)->type == COLUMN_TEXT ? column_get_text(*keys, row) : nullptr;
        hash = text != nullptr ? XXH3_64bits_withSeed(text, strlen(text), hash)
                               : XXH3_64bits_withSeed(&value, sizeof value, hash);
    }
    return hash;
}

static void add_row(struct selected_row *group, const struct schema *schema, const void *row)
{
    for (const struct column *column = schema->columns; column->name != nullptr; column++)
        if (is_additive(column))
            column_set_value(column, group->bytes,
                             column_get_value(column, group->bytes) + column_get_value(column, row));
}

/* Stops once groups->rows has more than `max_count` items. */
static int sum_groups(struct row_selection *groups, struct run_tables *tables, const struct selection_rule *rule,
                      size_t max_count, struct error *err)
{
    const struct schema *schema = rule->table->schema;
    const struct column *sort_column = schema_find_column(schema, rule->sort_column), *keys[MAX_COLUMNS + 1] = {};
    size_t key_count = 0;
    for (const struct column *column = schema->columns; column->name != nullptr; column++)
        if (!is_additive(column) && !is_column_dropped(rule, groups->dropped_column_count, column))
            keys[key_count++] = column;
    struct table_reader reader = run_table_read(tables, rule->table);
    struct id_map indexes = {};
    int rc = 0;
    for (const void *row; rc == 0 && groups->rows.count <= max_count && (row = table_read(&reader)) != nullptr;) {
        uint64_t hash = hash_keys(keys, row);
        uint32_t index = id_map_get(&indexes, hash);
        if (index != ID_MISSING) {
            add_row(&groups->rows.items[index], schema, row);
            continue;
        }
        struct selected_row *group = array_push(&groups->rows);
        if (group != nullptr && copy_row(group, &reader, row) &&
            id_map_put(&indexes, hash, (uint32_t)groups->rows.count - 1))
            group->index = groups->rows.count;
        else
            rc = error_no_memory(err);
    }
    ARRAY_EACH(group, &groups->rows)
        group->sort_value = column_get_value(sort_column, group->bytes);
    groups->group_count = groups->rows.count;
    id_map_free(&indexes);
    return table_reader_close(&reader, rc, err);
}

int row_selection_compute(struct row_selection *selection, struct run_tables *tables, const struct selection_rule *rule,
                          struct error *err)
{
    size_t droppable_count = 0;
    while (droppable_count < MAX_DROPPED_COLUMNS && rule->droppable_columns[droppable_count] != nullptr)
        droppable_count++;
    int rc = select_largest_rows(selection, tables, rule, err);
    for (size_t count = 1; rc == 0 && count <= droppable_count && selection->group_count > rule->grouping_threshold;
         count++) {
        struct row_selection groups = {
            .source_row_count = selection->source_row_count, .total = selection->total, .dropped_column_count = count};
        size_t max_count = count == droppable_count ? MAX_GROUPS : rule->grouping_threshold;
        rc = sum_groups(&groups, tables, rule, max_count, err);
        if (rc == 0 && groups.rows.count <= max_count) {
            free(selection->rows.items);
            *selection = groups;
        } else {
            free(groups.rows.items);
        }
    }
    array_sort(&selection->rows, compare_rows);
    selection->rows.count = MIN(selection->rows.count, MAX_SELECTED_ROWS);
    return rc;
}
