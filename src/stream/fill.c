#include "stream/fill.h"

#include "stream/parts.h"

#include <stdlib.h>

static const size_t STEP_SLACK = 2 * KIB; /* by which a producer of whole records may miss a step */
static const uint64_t LEAST_TO_DIVIDE = 2 * MIB, PAUSE_AFTER_PARTS_FAIL = 32 * MIB, HARMLESS_WASTE = 2 * MIB;
static const uint64_t OUT_OF_ORDER_WEIGHT = 8;
static constexpr uint64_t MAX_SPILLED_SCAN_PER_MEMORY = 16;
static const int64_t READER_PATIENCE = 500 * MILLISECOND;

/* One claim of a cursor. */
struct run {
    struct stream *stream;
    struct cursor *cursor;
    struct demand *demand;
    bool spills;
    bool spent; /* the cursor is of no more use */
};

struct step {
    struct buffer out;
    uint64_t position, want;
    uint64_t size; /* where the producer must end, or UINT64_MAX */
};

static void lock(const struct stream *stream)
{
    pthread_mutex_lock(&pool_of(stream)->lock);
}

static void unlock(const struct stream *stream)
{
    pthread_mutex_unlock(&pool_of(stream)->lock);
}

/* Without temporary space, output that is decoded ahead for the spill would be lost, and its cursor past the reader. */
bool stream_spills(const struct stream *stream)
{
    return stream->wasted > MAX(stream->size, HARMLESS_WASTE) && spill_is_writable(pool_of(stream)->with.spill);
}

bool stream_has_copy(struct stream *stream, uint64_t offset)
{
    return (stream->wasted > 0 || stream->spills_scan) &&
           copies_from(pool_of(stream)->copies, &stream->copies, offset) == offset;
}

/* Two readers want the one producer in different places, and would go on taking it from each other. */
static void note_contention(struct stream *stream)
{
    if (!stream_spills(stream))
        stream->wasted += MAX(stream->size, HARMLESS_WASTE) + 1;
}

/* Takes the bytes. False when out of memory. */
static bool keep_output(struct stream *stream, uint64_t offset, struct buffer *bytes, struct demand *demand)
{
    struct stream_pool *pool = pool_of(stream);
    bool awaited = offset + bytes->length > demand->wanted_from &&
                   (demand->kind != DEMAND_READ || offset < demand->to) &&
                   cache_awaited(stream->extents) < demand->most_kept;
    pool->churn += bytes->length;
    /* Views read the ranks of a container in turn, so the bytes before one rank's are likely to be needed soon. */
    bool is_skipped = demand->kind != DEMAND_SIZE && offset + bytes->length <= demand->wanted_from;
    enum cache_priority priority = awaited ? CACHE_AWAITED : is_skipped ? CACHE_SKIPPED : CACHE_SPENT;
    bool kept = cache_add(pool->cache, &stream->extents, offset, bytes, priority);
    if (demand->kind == DEMAND_READ && demand->first == nullptr)
        demand->first = cache_pin(stream->extents, demand->from);
    cursors_announce_output(pool->cursors, &stream->cursors);
    return kept;
}

/* A pass for the size does not run away from a reader on its heels, for whom what was lost would be made twice. But it
 * never keeps another reader waiting. */
static int await_reader(const struct run *run, struct error *err)
{
    struct stream *stream = run->stream;
    const struct demand *demand = run->demand;
    struct stream_pool *pool = pool_of(stream);
    uint64_t lead = MIN(demand->most_kept, pool->budget.size / 16);
    int rc = 0;
    while (rc == 0 && demand->kind == DEMAND_SIZE && lead > 0 && cache_awaited(stream->extents) >= lead &&
           !run->cursor->is_awaited && monotonic_now() - stream->read_at < READER_PATIENCE)
        rc = cursors_wait(pool->cursors, &stream->cursors, true, err);
    run->cursor->is_awaited = false;
    return rc;
}

static int produce(struct producer *producer, struct step *step, struct error *err)
{
    int rc = task_step(err);
    /* Buffers of one size fit each other's holes in the heap. */
    if (step->want > STEP - STEP_SLACK)
        buffer_room(&step->out, STEP + STEP_SLACK);
    if (rc == 0 && !producer->ended)
        rc = producer->type->produce(producer, &step->out, step->want, err);
    /* The last bytes are given out only once the checks that follow them have passed. */
    while (rc == 0 && !producer->ended && step->position + step->out.length == step->size && !step->out.failed &&
           (rc = task_step(err)) == 0)
        rc = producer->type->produce(producer, &step->out, 1, err);
    if (step->out.failed)
        return error_no_memory(err);
    uint64_t end = step->position + step->out.length;
    if (rc == 0 && step->size != UINT64_MAX && (end > step->size || (producer->ended && end < step->size)))
        return error_set(err, EIO, "a file decodes to another size than it states, or than it did before");
    return rc;
}

/* Records how a step ended: well, or in damage. Damage at the known end of a stream is no failure of the step. */
static int note_outcome(struct stream *stream, const struct producer *producer, struct step *step, int rc,
                        const struct error *err)
{
    uint64_t end = step->position + step->out.length;
    if (stream->state == STREAM_UNMEASURED && end >= stream->size) {
        stream->size = end;
        if (rc == 0 && !producer->ended)
            return 0;
        stream_settle(stream, rc == 0 ? STREAM_WHOLE : STREAM_DAMAGED, end, rc == 0 ? nullptr : err->text);
        stream_mark_unsaved(stream);
        return 0;
    }
    if (rc == 0 || (stream->state == STREAM_DAMAGED && end >= stream->size))
        return 0;
    /* The size has been promised, and stays. Where a reader could go on from the damage, or take it for the end, a byte
     * is held back, so that none gets past without an error. */
    stream_note_damage(stream, err->text);
    uint64_t onward =
        MIN(stream_end(stream), checkpoints_from(pool_of(stream)->checkpoints, &stream->checkpoints, end));
    if (end >= onward)
        step->out.length = onward > step->position ? onward - step->position - 1 : 0;
    return rc;
}

static struct step plan_step(const struct run *run)
{
    const struct stream *stream = run->stream;
    uint64_t position = run->cursor->position;
    uint64_t stop = position < run->demand->wanted_from ? run->demand->wanted_from : run->cursor->goal;
    stop = MIN(stop, stream_end(stream));
    /* Aligned, so that most of the kernel's reads lie within one extent. */
    return (struct step){.position = position,
                         .want = MIN(STEP - position % STEP, stop - position),
                         .size = stream->state != STREAM_DAMAGED ? stream_end(stream) : UINT64_MAX};
}

/* Whether a scan's output up to `end` is to be spilled, since the cache has no room for it. No reader has asked for
 * it yet, so the temporary space that this takes is limited. */
static bool scan_overflows(const struct run *run, uint64_t end)
{
    const struct stream *stream = run->stream;
    return stream->spills_scan && cache_awaited(stream->extents) >= run->demand->most_kept &&
           end / MAX_SPILLED_SCAN_PER_MEMORY <= pool_of(stream)->budget.size;
}

static int take_step(struct run *run, struct error *err)
{
    struct stream *stream = run->stream;
    struct stream_pool *pool = pool_of(stream);
    struct producer *producer = run->cursor->producer;
    struct step step = plan_step(run);
    bool is_first_pass = stream->state == STREAM_UNMEASURED && step.position >= stream->size;
    uint64_t input_before = producer->input, known_end = stream_end(stream);
    producer->trusted = stream->state != STREAM_STATED ? stream->size : 0;
    run->spills |= stream->recipe->one_at_a_time && stream_spills(stream);

    unlock(stream);
    int rc = produce(producer, &step, err);
    uint64_t end = step.position + step.out.length;
    pool->decoded += producer->decoded;
    pool->input_passed += is_first_pass && producer->input > input_before ? producer->input - input_before : 0;
    producer->decoded = 0;
    run->spent = rc != 0 || producer->ended || end >= known_end;
    bool is_sound = rc == 0 && step.out.length > 0;
    bool has_news = !run->spent && checkpoints_take(pool->checkpoints, &stream->checkpoints, producer, end);
    lock(stream);

    if (has_news)
        stream_mark_unsaved(stream);
    if (rc != 0 && rc != ERROR_DAMAGE) {
        buffer_free(&step.out);
        return rc;
    }
    rc = note_outcome(stream, producer, &step, rc, err);
    run->cursor->position += step.out.length;
    run->spent |= run->cursor->position >= stream_end(stream);
    bool spills = is_sound && (run->spills || (is_first_pass && scan_overflows(run, end)));
    if (!keep_output(stream, step.position, &step.out, run->demand))
        rc = error_no_memory(err);
    else if (spills)
        spill_queue_add(stream, step.position);
    pool_make_room(pool);
    return rc;
}

static bool take_part(void *context, struct part *part)
{
    struct run *run = context;
    struct stream *stream = run->stream;
    struct stream_pool *pool = pool_of(stream);
    struct error ignored;
    ARRAY_EACH(checkpoint, &part->checkpoints)
        checkpoints_offer(pool->checkpoints, &stream->checkpoints, checkpoint);
    pool->input_passed += part->input_length;
    lock(stream);
    uint64_t offset = part->offset, end = part->offset + part->length;
    ARRAY_EACH(step, &part->steps) {
        size_t length = step->length;
        keep_output(stream, offset, step, run->demand);
        offset += length;
    }
    run->cursor->position = MAX(run->cursor->position, end);
    if (stream->state == STREAM_UNMEASURED)
        stream_settle(stream, part->is_last ? STREAM_WHOLE : STREAM_UNMEASURED, MAX(stream->size, end), nullptr);
    stream_mark_unsaved(stream);
    pool_make_room(pool);
    bool wants_more = stream->state == STREAM_UNMEASURED && end < run->cursor->goal && await_reader(run, &ignored) == 0;
    unlock(stream);
    return wants_more;
}

static bool is_worth_dividing(const struct run *run)
{
    const struct stream *stream = run->stream;
    const struct cursor *cursor = run->cursor;
    return stream->state == STREAM_UNMEASURED && run->demand->kind != DEMAND_READ &&
           cursor->position >= MAX(stream->size, stream->undivided_until) &&
           cursor->goal - cursor->position >= LEAST_TO_DIVIDE && parts_would_help(cursor->producer) &&
           workers_cpus(pool_of(stream)->with.workers) > 1 && !task_current()->works_alone;
}

static void run_in_parts(struct run *run)
{
    struct stream_pool *pool = pool_of(run->stream);
    unlock(run->stream);
    parts_run(&(struct parts_plan){.whole = run->cursor->producer,
                                   .workers = pool->with.workers,
                                   .budget = &pool->budget,
                                   .decoded = &pool->decoded_in_parts,
                                   .take = take_part,
                                   .context = run});
    lock(run->stream);
    if (run->cursor->position < run->cursor->goal)
        run->stream->undivided_until = run->cursor->position + PAUSE_AFTER_PARTS_FAIL;
    run->spent = true;
}

/* A new cursor starts from the nearest checkpoint that can still be had, which may lie before its position. */
static int open_producer(struct stream *stream, struct cursor *cursor, struct error *err)
{
    struct stream_pool *pool = pool_of(stream);
    struct checkpoint *from = &cursor->checkpoint;
    uint64_t position = cursor->position;
    int rc = cursor_reserve(cursor, err);
    if (rc != 0)
        return rc;
    unlock(stream);
    rc = from->offset == 0 ? checkpoints_get(pool->checkpoints, &stream->checkpoints, position, from, err) : 0;
    bool index_failed = rc == EIO;
    position = from->offset;
    if (rc == 0 || index_failed)
        rc = stream->recipe->open(stream->recipe, stream->item, position > 0 ? from : nullptr, &cursor->producer, err);
    if (rc == 0 && from->state.length > 0)
        cursor->producer->checkpoint_size = from->state.length;
    buffer_free(&from->state);
    *from = (struct checkpoint){0};
    lock(stream);
    cursor->position = position;
    pool->churn += rc == 0 ? cursor->producer->type->footprint(cursor->producer) : 0;
    stream->lost_checkpoints |= index_failed;
    if (index_failed)
        stream_mark_unsaved(stream);
    if (rc != ERROR_DAMAGE || stream->state != STREAM_UNMEASURED || stream->size > 0)
        return rc;
    stream_settle(stream, STREAM_DAMAGED, 0, err->text);
    return 0;
}

static bool believe_stated_size(const struct run *run)
{
    struct stream *stream = run->stream;
    struct stream_pool *pool = pool_of(stream);
    struct producer *producer = run->cursor->producer;
    if (run->demand->kind != DEMAND_SIZE || producer->input > 0 || producer->type->read_layout == nullptr ||
        pool->with.decode_for_sizes)
        return false;
    struct layout layout = {0};
    uint64_t made = stream->size; /* if that is all, what follows the last byte has yet to be checked */
    unlock(stream);
    bool stated = producer->type->read_layout(producer, &layout) && layout.size > made;
    for (size_t i = 0; stated && i < layout.checkpoints.count && layout.checkpoints.items[i].offset < layout.size; i++)
        checkpoints_offer(pool->checkpoints, &stream->checkpoints, &layout.checkpoints.items[i]);
    free(layout.checkpoints.items);
    lock(stream);
    if (stated && stream->state == STREAM_UNMEASURED)
        stream_settle(stream, STREAM_STATED, layout.size, nullptr);
    return stated;
}

/* Going back in a long zstd frame, or among a thousand readers of one file, makes the same output over and over. Once
 * that has cost a whole pass, what is made in passing goes to the spill, and runs go well past their goal. So any order
 * of reading stays linear, while cat and tail need no temporary space. */
static void plan_spilling(struct run *run)
{
    struct stream *stream = run->stream;
    struct stream_pool *pool = pool_of(stream);
    struct cursor *cursor = run->cursor;
    uint64_t made_before = MIN(run->demand->wanted_from, stream->size);
    if (cursor->position >= made_before && !stream->recipe->one_at_a_time)
        return;
    uint64_t distance = made_before - MIN(cursor->position, made_before), resume_cost = cursor->producer->resume_cost;
    /* Whoever jumps a second time, to a file that is shorter than the way to it, may waste many passes. */
    uint64_t file_length =
        run->demand->kind == DEMAND_READ && run->demand->slice != nullptr ? run->demand->slice->length : 0;
    bool is_out_of_order = stream->wasted > 0 && file_length > 0 && file_length < distance;
    stream->wasted += distance * (is_out_of_order ? OUT_OF_ORDER_WEIGHT : 1);
    if (!(run->spills = stream_spills(stream)) || cursor->goal == UINT64_MAX)
        return;
    uint64_t far_enough = cursor->goal + MAX(3 * (distance + resume_cost), WIDEST_GAP);
    uint64_t copied = copies_from(pool->copies, &stream->copies, cursor->goal);
    uint64_t resumable =
        resume_cost == 0 ? checkpoints_from(pool->checkpoints, &stream->checkpoints, cursor->goal) : UINT64_MAX;
    cursor->goal = MIN(far_enough, MIN(copied, resumable));
}

/* Ends the claim. */
static int run_cursor(struct stream *stream, struct cursor *cursor, struct demand *demand, struct error *err)
{
    struct run run = {.stream = stream, .cursor = cursor, .demand = demand};
    cursor->goal = demand->to;
    cursor->runs_ahead = demand->kind == DEMAND_AHEAD;
    int rc = cursor->producer == nullptr ? open_producer(stream, cursor, err) : 0;
    run.spent = cursor->producer == nullptr || believe_stated_size(&run);
    if (!run.spent)
        plan_spilling(&run);
    while (rc == 0 && !run.spent && cursor->position < cursor->goal) {
        if (is_worth_dividing(&run))
            run_in_parts(&run);
        else if ((rc = task_may_wait(err)) == 0 && (rc = cursor_admit(cursor, err)) == 0 &&
                 (rc = await_reader(&run, err)) == 0)
            rc = take_step(&run, err);
    }
    bool is_at_checkpoint =
        checkpoints_from(pool_of(stream)->checkpoints, &stream->checkpoints, cursor->position) == cursor->position;
    if (run.spent || (is_at_checkpoint && !stream->recipe->one_at_a_time))
        cursor_drop(cursor);
    else
        cursor_release(cursor);
    return rc;
}

/* The cursor from which `offset` is quickest to reach, or nullptr if that would be a new one at `start`. */
static struct cursor *best_cursor(const struct stream *stream, uint64_t start, uint64_t offset)
{
    if (!stream->recipe->one_at_a_time)
        return cursors_find(stream->cursors, start, offset);
    struct cursor *only = cursors_find(stream->cursors, 0, UINT64_MAX);
    if (only == nullptr || only->busy)
        return only;
    uint64_t resume_cost = only->producer != nullptr ? only->producer->resume_cost : 0;
    return only->position <= offset && only->position + resume_cost >= start ? only : nullptr;
}

/* A neighbouring file's bytes would stay in the cache as unread, and displace output that is dearer to make again. */
static void trim_to_slice(const struct slice *slice, uint64_t *offset, struct buffer *bytes)
{
    uint64_t start = MAX(*offset, slice->start), end = MIN(*offset + bytes->length, slice->start + slice->length);
    memmove(bytes->data, bytes->data + (start - *offset), end - start);
    bytes->length = end - start;
    *offset = start;
}

static bool recall_copy(struct stream *stream, struct demand *demand)
{
    struct stream_pool *pool = pool_of(stream);
    uint64_t offset = demand->from;
    if (demand->kind == DEMAND_SIZE)
        return false;
    struct buffer bytes = {0};
    bool found;
    if (stream_has_copy(stream, offset)) {
        unlock(stream);
        found = copies_read(pool->copies, &stream->copies, &offset, &bytes);
        lock(stream);
    } else if (!(found = spill_queue_read(stream, &offset, &bytes))) {
        return false;
    }
    if (found && demand->slice != nullptr)
        trim_to_slice(demand->slice, &offset, &bytes);
    uint64_t end = offset + bytes.length;
    found = found && keep_output(stream, offset, &bytes, demand);
    buffer_free(&bytes);
    if (found && demand->kind == DEMAND_AHEAD)
        demand->from = end;
    pool_make_room(pool);
    return found;
}

static bool is_met(const struct stream *stream, struct demand *demand)
{
    if (demand->kind == DEMAND_SIZE)
        demand->from = stream->size;
    else if (demand->kind == DEMAND_AHEAD)
        demand->from = cache_reach(stream->extents, demand->from, demand->to);
    else if (demand->first == nullptr)
        demand->first = cache_pin(stream->extents, demand->from);
    return demand->first != nullptr || demand->from >= MIN(demand->to, stream_end(stream));
}

static bool serves_another_reader(const struct cursor *busy, const struct demand *demand)
{
    return demand->kind == DEMAND_READ && !busy->runs_ahead && busy->goal != UINT64_MAX &&
           MAX(busy->goal, demand->from) - MIN(busy->goal, demand->from) > HARMLESS_WASTE;
}

/* Sets *settled if a demand for output ahead needs no more tries. */
static int try_to_meet(struct stream *stream, struct demand *demand, bool *settled, struct error *err)
{
    struct stream_pool *pool = pool_of(stream);
    uint64_t start = checkpoints_up_to(pool->checkpoints, &stream->checkpoints, demand->from);
    struct cursor *cursor = best_cursor(stream, start, demand->from);
    /* Output made ahead may be evicted at once; making it again would never end. */
    *settled = demand->kind == DEMAND_AHEAD;
    if (cursor != nullptr && cursor->busy) {
        if (*settled && cursor->runs_ahead && cursor->goal >= start)
            cursor->goal = MAX(cursor->goal, demand->to);
        *settled &= cursor->goal >= demand->to;
        if (stream->recipe->one_at_a_time && serves_another_reader(cursor, demand))
            note_contention(stream);
        cursor->is_awaited |= demand->kind == DEMAND_READ;
        return *settled ? 0 : cursors_wait(pool->cursors, &stream->cursors, demand->kind != DEMAND_SIZE, err);
    }
    if (cursor == nullptr && stream->recipe->one_at_a_time && stream->cursors != nullptr) {
        if (*settled)
            return 0;
        cursor_drop(cursors_find(stream->cursors, 0, UINT64_MAX));
        note_contention(stream);
    }
    if (cursor != nullptr)
        cursor_claim(cursor);
    else if ((cursor = cursor_new(pool->cursors, &stream->cursors, stream->recipe, start)) == nullptr)
        return error_no_memory(err);
    return run_cursor(stream, cursor, demand, err);
}

int stream_fill(struct stream *stream, struct demand *demand, struct error *err)
{
    int rc = 0;
    for (bool settled = false; rc == 0 && !settled && !is_met(stream, demand) && (rc = task_may_wait(err)) == 0;)
        if (!recall_copy(stream, demand))
            rc = try_to_meet(stream, demand, &settled, err);
    pool_make_room(pool_of(stream));
    return demand->first != nullptr ? 0 : rc;
}
