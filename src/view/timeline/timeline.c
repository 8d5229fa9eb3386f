/* merged/timeline.tsv: the merge of all ranks as a producer, within the memory that it may have. */
#include "view/internal.h"
#include "view/timeline/merge.h"

#include <stdlib.h>

/* A rank holds its input, two batches of lines and a share of its group's, and then a reader and a stack. */
static const size_t MIN_INPUT_SIZE = 256, MAX_INPUT_SIZE = 64 * KIB, BUFFERS_PER_RANK = 4, REST_PER_RANK = 1280;

/* A rank resumes at the checkpoint before its place in its own file, which is about this many bytes of lines back. */
static const uint64_t RESUME_COST_PER_RANK = 4 * MIB;

struct timeline {
    struct producer producer;
    struct line_source *merge;
    size_t footprint;
    bool has_header;
};

static struct timeline *timeline_of(const struct producer *producer)
{
    return CONTAINER_OF(producer, struct timeline, producer);
}

static int timeline_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct timeline *timeline = timeline_of(producer);
    size_t full = out->length + want;
    buffer_room(out, want + KIB);
    buffer_append_string(out, timeline->has_header ? "" : LINE_HEADER);
    timeline->has_header = true;
    int rc = timeline->merge->type->fill(timeline->merge, out, full, err);
    producer->ended = timeline->merge->ended;
    return rc;
}

static void timeline_save(struct producer *producer, struct checkpoint *checkpoint)
{
    const struct line_source *merge = timeline_of(producer)->merge;
    merge->type->save(merge, &checkpoint->state);
}

static size_t timeline_footprint(const struct producer *producer)
{
    return timeline_of(producer)->footprint;
}

static void timeline_close(struct producer *producer)
{
    struct timeline *timeline = timeline_of(producer);
    if (timeline->merge != nullptr)
        timeline->merge->type->close(timeline->merge);
    free(timeline);
}

static size_t footprint(size_t count, size_t input_size)
{
    return count * (REST_PER_RANK + BUFFERS_PER_RANK * input_size);
}

int timeline_check_memory(struct views *views, struct error *err)
{
    size_t count = trace_filter_count_files(&views->filter), needed = 2 * footprint(count, MIN_INPUT_SIZE);
    if (needed <= views->trace->options.memory + 32 * MIB)
        return 0;
    return error_set(err, EFBIG,
                     "a timeline of %zu ranks needs --memory %zuM; raise that, or choose fewer with --ranks", count,
                     needed / MIB + 1);
}

int timeline_open(struct views *views, const struct checkpoint *from, struct producer **producer, struct error *err)
{
    static const struct producer_type type = {
        .produce = timeline_produce, .close = timeline_close, .footprint = timeline_footprint, .save = timeline_save};
    size_t count = trace_filter_count_files(&views->filter), memory = views->trace->options.memory;
    int rc = timeline_check_memory(views, err);
    if (rc != 0)
        return rc;
    struct timeline *timeline = malloc(sizeof *timeline);
    if (timeline == nullptr)
        return error_no_memory(err);
    struct merge_plan plan = {.views = views, .count = count, .input_size = MAX_INPUT_SIZE, .outermost = true};
    while (plan.input_size > MIN_INPUT_SIZE && BUFFERS_PER_RANK * plan.input_size * count > memory / 4)
        plan.input_size /= 2;
    *timeline = (struct timeline){.producer = {.type = &type,
                                               .checkpoint_size = count * VIEW_CHECKPOINT_SIZE,
                                               .resume_cost = (count + 1) * RESUME_COST_PER_RANK},
                                  .footprint = footprint(count, plan.input_size),
                                  .has_header = from != nullptr};
    struct unpacker saved = checkpoint_unpacker(from);
    struct budget *budget = views->trace->blocks.budget;
    /* Once it is open, its stream accounts for it. */
    if ((rc = budget_reserve(budget, BUDGET_ANALYSIS, timeline->footprint, err)) == 0) {
        rc = merge_open(&plan, from != nullptr ? &saved : nullptr, &timeline->merge, err);
        budget_release(budget, BUDGET_ANALYSIS, timeline->footprint);
    }
    return producer_finish_open(&timeline->producer, rc, producer);
}
