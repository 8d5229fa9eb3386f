#include "stream/parts.h"

#include <stdlib.h>

static const uint64_t PART_INPUT = MIB, LONGEST_PART = 16 * MIB;
static const uint64_t LEAST_INPUT_LEFT = 6 * MIB; /* smaller files are decoded side by side instead */

/* A part's offsets are its own until it is joined. */
struct attempt {
    struct part part;
    bool finished, sound, discards_output;
    uint64_t first_input, last_input; /* both 0 if there was no place to start */
    size_t held;
};

struct pass {
    const struct parts_plan *plan;
    struct attempt *ring;
    size_t ring_size, most_held;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t joined;
    bool joining, stopped;
    uint64_t offset, input; /* where the joined parts end; they belong to whoever is joining */
};

bool parts_would_help(const struct producer *whole)
{
    return whole->divisible_input >= whole->input + LEAST_INPUT_LEFT &&
           whole->input - whole->stateless.input < PART_INPUT;
}

static void clear(const struct pass *pass, struct attempt *attempt)
{
    ARRAY_EACH(step, &attempt->part.steps)
        buffer_free(step);
    free(attempt->part.steps.items);
    free(attempt->part.checkpoints.items);
    budget_release(pass->plan->budget, BUDGET_DECODE, attempt->held);
    *attempt = (struct attempt){0};
}

static int keep_step(const struct pass *pass, struct attempt *attempt, const struct producer *producer,
                     struct buffer *out, struct error *err)
{
    struct part *part = &attempt->part;
    size_t known = part->checkpoints.count;
    if (producer->stateless.input > (known > 0 ? part->checkpoints.items[known - 1].input : 0)) {
        struct checkpoint *checkpoint = array_push(&part->checkpoints);
        if (checkpoint == nullptr)
            return error_no_memory(err);
        *checkpoint = producer->stateless;
    }
    part->length += out->length;
    /* The steps that are kept must be the first ones. */
    attempt->discards_output |=
        out->length > 0 && (attempt->held >= pass->most_held || attempt->discards_output ||
                            !budget_try_reserve(pass->plan->budget, BUDGET_DECODE, out->capacity));
    if (!attempt->discards_output && out->length > 0) {
        attempt->held += out->capacity;
        struct buffer *step = array_push(&part->steps);
        if (step == nullptr)
            return error_no_memory(err);
        *step = *out;
        *out = (struct buffer){0};
    }
    out->length = 0;
    return 0;
}

static int decode(const struct pass *pass, size_t number, struct attempt *attempt, struct error *err)
{
    const struct producer *whole = pass->plan->whole;
    uint64_t from = whole->stateless.input + number * PART_INPUT;
    struct producer *producer = nullptr;
    int rc = whole->type->open_part(whole, from, from + PART_INPUT, &producer, err);
    if (rc != 0 || producer == nullptr)
        return rc;
    attempt->first_input = producer->input;
    struct buffer out = {0};
    while (rc == 0 && !producer->ended && (rc = task_step(err)) == 0) {
        rc = producer->type->produce(producer, &out, STEP, err);
        if (rc == 0)
            rc = keep_step(pass, attempt, producer, &out, err);
        if (rc == 0 && producer->input - from > LONGEST_PART)
            rc = error_set(err, ERANGE, "the part has no end");
    }
    attempt->last_input = producer->input;
    *pass->plan->decoded += producer->decoded;
    producer->type->close(producer);
    buffer_free(&out);
    return rc;
}

/* False if the pass is to stop. */
static bool join(struct pass *pass, struct attempt *attempt)
{
    if (attempt->sound && attempt->last_input == 0)
        return true;
    if (!attempt->sound || attempt->first_input != pass->input)
        return false;
    struct part *part = &attempt->part;
    part->offset = pass->offset;
    part->input_length = attempt->last_input - pass->input;
    part->is_last = attempt->last_input == pass->plan->whole->divisible_input;
    ARRAY_EACH(checkpoint, &part->checkpoints)
        checkpoint->offset += pass->offset;
    pass->offset += part->length;
    pass->input = attempt->last_input;
    return pass->plan->take(pass->plan->context, part) && !part->is_last;
}

/* Called with the lock, which it drops meanwhile. */
static void join_finished(struct pass *pass)
{
    for (struct attempt *next;
         !pass->joining && !pass->stopped && (next = &pass->ring[pass->joined % pass->ring_size])->finished;) {
        pass->joining = true;
        pthread_mutex_unlock(&pass->lock);
        bool goes_on = join(pass, next);
        clear(pass, next);
        pthread_mutex_lock(&pass->lock);
        pass->joining = false;
        pass->stopped |= !goes_on;
        pass->joined++;
        pthread_cond_broadcast(&pass->changed);
    }
}

static int make_part(void *context, size_t number, struct error *err)
{
    struct pass *pass = context;
    struct attempt *attempt = &pass->ring[number % pass->ring_size];
    int rc = 0;
    pthread_mutex_lock(&pass->lock);
    while (rc == 0 && !pass->stopped && number >= pass->joined + pass->ring_size)
        rc = task_wait(&pass->changed, &pass->lock, err);
    pass->stopped |= rc != 0;
    if (!pass->stopped) {
        pthread_mutex_unlock(&pass->lock);
        bool sound = decode(pass, number, attempt, err) == 0;
        pthread_mutex_lock(&pass->lock);
        attempt->sound = sound;
        attempt->finished = true;
        join_finished(pass);
    }
    rc = pass->stopped ? error_set(err, ECANCELED, "no more parts are wanted") : 0;
    pthread_mutex_unlock(&pass->lock);
    return rc;
}

void parts_run(const struct parts_plan *plan)
{
    unsigned cpus = workers_cpus(plan->workers);
    struct pass pass = {.plan = plan,
                        .ring_size = 2 * (size_t)cpus,
                        .most_held = plan->budget->size / 8 / cpus,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER,
                        .offset = plan->whole->stateless.offset,
                        .input = plan->whole->stateless.input};
    if ((pass.ring = calloc(pass.ring_size, sizeof *pass.ring)) == nullptr)
        return;
    struct error ignored;
    (void)workers_for_each(plan->workers, howmany(plan->whole->divisible_input - pass.input, PART_INPUT), cpus,
                           make_part, &pass, &ignored);
    for (size_t i = 0; i < pass.ring_size; i++)
        clear(&pass, &pass.ring[i]);
    free(pass.ring);
}
