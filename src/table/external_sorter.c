/* Rows of a trace arrive nearly in order. So each is inserted into the last sorted run if it belongs near that run's
 * end, and starts a new run otherwise. Runs in memory and stored runs are then merged by the same heap. */
#include "table/external_sorter.h"

#include "base/heap.h"
#include "io/task.h"

#include <stdlib.h>

constexpr size_t BASE_CAPACITY = MIB;
constexpr size_t MAX_CAPACITY = 4 * MIB; /* storing a run costs less than the page faults of more */
constexpr size_t RUN_BLOCK_SIZE = 32 * KIB;
constexpr size_t MAX_INSERTION_DISTANCE = 32;
constexpr size_t MAX_FAN_IN = 64;

struct stored_run {
    struct block_list blocks;
    size_t next_block;
    struct buffer rows; /* of the block before that */
};

static inline bool input_precedes(size_t key_count, const struct merge_input *a, const struct merge_input *b)
{
    return a->first_key != b->first_key ? a->first_key < b->first_key
                                        : compare_sort_keys(a->next, b->next, key_count) < 0;
}

static void free_run(struct external_sorter *sorter, struct stored_run *run)
{
    block_list_free(sorter->store, &run->blocks);
    buffer_free(&run->rows);
}

/* Leaves input->next at input->end if its run has no more rows. */
static int load_next_block(struct external_sorter *sorter, struct merge_input *input, struct error *err)
{
    if (input->run_index == SIZE_MAX)
        return 0;
    struct stored_run *run = &sorter->stored_runs.items[input->run_index];
    if (run->next_block == run->blocks.blocks.count) {
        free_run(sorter, run);
        return 0;
    }
    int rc = task_yield(err);
    if (rc != 0 || (rc = block_list_get_rows(sorter->store, &run->blocks, run->next_block++, sorter->row_size,
                                             &run->rows, err)) != 0)
        return rc;
    input->next = run->rows.data;
    input->end = run->rows.data + run->rows.length;
    return 0;
}

static int add_input(struct external_sorter *sorter, struct merge_input input, struct error *err)
{
    int rc = load_next_block(sorter, &input, err);
    if (rc != 0 || input.next == input.end)
        return rc;
    if (array_push(&sorter->heap) == nullptr)
        return error_no_memory(err);
    memcpy(&input.first_key, input.next, sizeof input.first_key);
    sorter->heap.items[sorter->heap.count - 1] = input;
    heap_sift_up(&sorter->heap, input_precedes, sorter->key_count);
    return 0;
}

static int open_memory_runs(struct external_sorter *sorter, struct error *err)
{
    const uint8_t *rows = sorter->rows.data;
    int rc = 0;
    for (size_t i = 0, start = 0, end; rc == 0 && start < sorter->rows.length; i++, start = end) {
        end = i < sorter->run_starts.count ? sorter->run_starts.items[i] : sorter->rows.length;
        rc = add_input(sorter, (struct merge_input){0, rows + start, rows + end, SIZE_MAX}, err);
    }
    sorter->rows.length = sorter->run_starts.count = 0;
    return rc;
}

static int open_stored_runs(struct external_sorter *sorter, size_t first, size_t end, struct error *err)
{
    int rc = 0;
    for (size_t index = first; rc == 0 && index < end; index++)
        rc = add_input(sorter, (struct merge_input){.run_index = index}, err);
    return rc;
}

int external_sorter_pop(struct external_sorter *sorter, struct error *err)
{
    struct merge_input *top = sorter->heap.items;
    top->next += sorter->row_size;
    int rc = top->next == top->end ? load_next_block(sorter, top, err) : 0;
    if (top->next == top->end) {
        heap_pop(&sorter->heap, input_precedes, sorter->key_count);
    } else {
        memcpy(&top->first_key, top->next, sizeof top->first_key);
        heap_sift_down(&sorter->heap, input_precedes, sorter->key_count);
    }
    return rc;
}

/* Merges the open runs into one stored run. */
static int store_run(struct external_sorter *sorter, struct error *err)
{
    struct stored_run *run = array_push(&sorter->stored_runs);
    if (run == nullptr)
        return error_no_memory(err);
    run->blocks.lifetime = SPILL_SHORT_LIVED;
    struct buffer block = {0};
    int rc = 0;
    for (const void *row; rc == 0 && (row = external_sorter_peek(sorter)) != nullptr;) {
        buffer_append(&block, row, sorter->row_size);
        rc = external_sorter_pop(sorter, err);
        if (rc == 0 && (block.length + sorter->row_size > RUN_BLOCK_SIZE || sorter->heap.count == 0))
            rc = block_list_append_rows(sorter->store, &run->blocks, &block, sorter->row_size, err);
    }
    buffer_free(&block);
    return rc;
}

static int grow_or_flush(struct external_sorter *sorter, struct error *err)
{
    size_t capacity = BASE_CAPACITY + sorter->reserved_bytes;
    if (capacity < MAX_CAPACITY && budget_try_reserve(sorter->store->budget, BUDGET_SORT, capacity)) {
        sorter->reserved_bytes += capacity;
        return buffer_room(&sorter->rows, 2 * capacity - sorter->rows.length) != nullptr ? 0 : error_no_memory(err);
    }
    int rc = open_memory_runs(sorter, err);
    return rc != 0 ? rc : store_run(sorter, err);
}

int external_sorter_add(struct external_sorter *sorter, const void *row, struct error *err)
{
    struct buffer *rows = &sorter->rows;
    size_t size = sorter->row_size, key_count = sorter->key_count;
    int rc = rows->length + size > BASE_CAPACITY + sorter->reserved_bytes ? grow_or_flush(sorter, err) : 0;
    uint8_t *end = rc == 0 ? buffer_room(rows, size) : nullptr, *position = end;
    if (end == nullptr)
        return rc != 0 ? rc : error_no_memory(err);

    size_t run_count = sorter->run_starts.count;
    const uint8_t *run = rows->data + (run_count > 0 ? sorter->run_starts.items[run_count - 1] : 0);
    if (end > run && compare_sort_keys(row, end - size, key_count) < 0) {
        size_t reach = MAX_INSERTION_DISTANCE * size;
        if ((size_t)(end - run) >= reach && compare_sort_keys(row, end - reach, key_count) < 0) {
            if (array_push(&sorter->run_starts) == nullptr)
                return error_no_memory(err);
            sorter->run_starts.items[run_count] = rows->length;
        } else {
            do
                position -= size;
            while (position > run && compare_sort_keys(row, position - size, key_count) < 0);
            memmove(position + size, position, (size_t)(end - position));
        }
    }
    memcpy(position, row, size);
    rows->length += size;
    return 0;
}

int external_sorter_finish(struct external_sorter *sorter, struct error *err)
{
    size_t first = 0;
    int rc = 0;
    while (rc == 0 && sorter->stored_runs.count - first > MAX_FAN_IN) {
        size_t count = MIN(MAX_FAN_IN, sorter->stored_runs.count - first - MAX_FAN_IN + 1);
        if ((rc = open_stored_runs(sorter, first, first + count, err)) == 0)
            rc = store_run(sorter, err);
        first += count;
    }
    if (rc == 0)
        rc = open_stored_runs(sorter, first, sorter->stored_runs.count, err);
    return rc != 0 ? rc : open_memory_runs(sorter, err);
}

void external_sorter_free(struct external_sorter *sorter)
{
    ARRAY_EACH(run, &sorter->stored_runs)
        free_run(sorter, run);
    free(sorter->stored_runs.items);
    free(sorter->run_starts.items);
    free(sorter->heap.items);
    buffer_free(&sorter->rows);
    if (sorter->reserved_bytes > 0)
        budget_release(sorter->store->budget, BUDGET_SORT, sorter->reserved_bytes);
    *sorter = (struct external_sorter){sorter->store, sorter->row_size, .key_count = sorter->key_count};
}
