#include "view/timeline/merge.h"
#include "view/internal.h"

#include <stdlib.h>

static const size_t MAX_INPUTS = 128, GROUPS = 64, LARGEST_BATCH = 256 * KIB;

struct contender {
    int64_t time;
    size_t input;
};

struct merge {
    struct line_source source;
    struct merge_plan plan;
    size_t ranks_per_input, count, leaves, batch_size;
    struct merge_input *inputs;
    struct contender *tree;             /* the winner at 1, and feed F at leaves + F */
    size_t *needs_refill, refill_count; /* the outermost's feeds that have no back batch */
    struct unpacker *saved;             /* for each feed, while they are opened */
};

static struct merge *merge_of(const struct line_source *source)
{
    return CONTAINER_OF(source, struct merge, source);
}

/* Of two equal times the left one wins, which is the earlier in ranks/. With masks, since no branch could guess. */
static inline void replay(struct contender *tree, size_t node, struct contender winner)
{
    for (; node > 1; node /= 2) {
        struct contender rival = tree[node ^ 1];
        tree[node] = winner;
        uint64_t loses = -(uint64_t)((rival.time < winner.time) | ((rival.time == winner.time) & (int)(node & 1)));
        winner.time = MIN(winner.time, rival.time);
        winner.input ^= (winner.input ^ rival.input) & loses;
    }
    tree[1] = winner;
}

static int refill_input(void *context, size_t item, struct error *err)
{
    struct merge *merge = context;
    return merge_input_refill(&merge->inputs[merge->needs_refill[item]], merge->batch_size, err);
}

static void queue_refill(struct merge *merge, size_t index)
{
    if (merge->plan.outermost && merge->inputs[index].source != nullptr)
        merge->needs_refill[merge->refill_count++] = index;
}

/* When one of the outermost's feeds runs out, all that are about to are fed, on all threads. */
static int turn(struct merge *merge, size_t index, struct error *err)
{
    struct merge_input *input = &merge->inputs[index];
    int rc = 0;
    if (!merge->plan.outermost) {
        rc = merge_input_refill(input, merge->batch_size, err);
    } else if (!input->has_back && input->source != nullptr) {
        rc = workers_for_each(merge->plan.views->trace->workers, merge->refill_count, 0, refill_input, merge, err);
        merge->refill_count = 0;
    }
    queue_refill(merge, index);
    return rc != 0 ? rc : merge_input_swap_batches(input, err);
}

static int merge_fill(struct line_source *source, struct buffer *lines, size_t size, struct error *err)
{
    struct merge *merge = merge_of(source);
    struct contender *tree = merge->tree;
    size_t left_out = merge->plan.outermost ? sizeof(struct line_head) : 0;
    int rc = 0;
    while (rc == 0 && lines->length < size && !lines->failed && tree[1].time != MERGE_END_TIME) {
        size_t index = tree[1].input;
        struct merge_input *input = &merge->inputs[index];
        const uint8_t *line = input->next;
        buffer_append(lines, line + left_out, merge_input_advance(input) - left_out);
        if (input->next == input->end)
            rc = turn(merge, index, err);
        replay(tree, merge->leaves + index, (struct contender){merge_input_peek(input).time, index});
    }
    source->ended = rc == 0 && tree[1].time == MERGE_END_TIME;
    return rc;
}

static void merge_save(const struct line_source *source, struct buffer *out)
{
    const struct merge *merge = merge_of(source);
    struct buffer one = {0};
    for (size_t index = 0; index < merge->count; index++) {
        one.length = 0;
        merge_input_save(&merge->inputs[index], &one);
        buffer_pack_number(out, one.length);
        buffer_append(out, one.data, one.length);
    }
    out->failed |= one.failed;
    buffer_free(&one);
}

static void merge_close(struct line_source *source)
{
    struct merge *merge = merge_of(source);
    for (size_t index = 0; merge->inputs != nullptr && index < merge->count; index++)
        merge_input_close(&merge->inputs[index]);
    free(merge->inputs);
    free(merge->tree);
    free(merge->needs_refill);
    free(merge->saved);
    free(merge);
}

static int open_input(void *context, size_t index, struct error *err)
{
    struct merge *merge = context;
    struct merge_input *input = &merge->inputs[index];
    struct unpacker *saved = merge->saved != nullptr ? &merge->saved[index] : nullptr;
    uint64_t line = saved != nullptr ? unpack_number(saved) : 1;
    if (line == 0)
        return 0;
    size_t before = index * merge->ranks_per_input;
    struct merge_plan group = {.views = merge->plan.views,
                               .first = merge->plan.first + before,
                               .count = MIN(merge->ranks_per_input, merge->plan.count - before),
                               .input_size = merge->plan.input_size};
    int rc = group.count > 1 ? merge_open(&group, saved, &input->source, err)
                             : rank_lines_open(group.views, trace_filter_get_file(&group.views->filter, group.first),
                                               saved, group.input_size, &input->source, err);
    return rc != 0 ? rc : merge_input_start(input, line - 1, merge->batch_size, err);
}

static int start(struct merge *merge, struct unpacker *saved, struct error *err)
{
    merge->inputs = calloc(merge->leaves, sizeof *merge->inputs);
    merge->tree = calloc(2 * merge->leaves, sizeof *merge->tree);
    merge->needs_refill = calloc(merge->leaves, sizeof *merge->needs_refill);
    if (merge->inputs == nullptr || merge->tree == nullptr || merge->needs_refill == nullptr ||
        (saved != nullptr && (merge->saved = calloc(merge->leaves, sizeof *merge->saved)) == nullptr))
        return error_no_memory(err);
    for (size_t index = 0; saved != nullptr && index < merge->count; index++)
        merge->saved[index] = unpack_part(saved, unpack_number(saved));
    unsigned width = merge->plan.outermost ? 0 : 1;
    int rc = workers_for_each(merge->plan.views->trace->workers, merge->count, width, open_input, merge, err);
    for (size_t index = 0; index < merge->leaves; index++) {
        replay(merge->tree, merge->leaves + index,
               (struct contender){merge_input_peek(&merge->inputs[index]).time, index});
        queue_refill(merge, index);
    }
    return rc;
}

int merge_open(const struct merge_plan *plan, struct unpacker *saved, struct line_source **source, struct error *err)
{
    static const struct line_source_type type = {merge_fill, merge_save, merge_close};
    struct merge *merge = malloc(sizeof *merge);
    if (merge == nullptr)
        return error_no_memory(err);
    size_t ranks = plan->count <= MAX_INPUTS ? 1 : (plan->count + GROUPS - 1) / GROUPS;
    *merge = (struct merge){.source.type = &type,
                            .plan = *plan,
                            .ranks_per_input = ranks,
                            .count = (plan->count + ranks - 1) / ranks,
                            .leaves = 2,
                            .batch_size = MIN(LARGEST_BATCH, MAX(ranks / 4, 1) * plan->input_size)};
    while (merge->leaves < merge->count)
        merge->leaves *= 2;
    *source = &merge->source;
    return start(merge, saved, err);
}
