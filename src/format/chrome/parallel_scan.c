/* Threads convert whatever looks like an event in their parts of the text. The one scanner still goes through the file
 * in order, but where it stands at an event that has been converted, it commits those rows and skips the text. So a
 * wrong guess only wastes time, and metadata and damage are always left to that scanner. */
#include "format/chrome/parallel_scan.h"

#include <stdlib.h>

constexpr size_t PART_MEMORY = 2 * MIB;
constexpr size_t PART_OVERLAP = 15 * KIB; /* for the event that crosses a part's end */
constexpr size_t MAX_PARTS_PER_ROUND = 1024;
constexpr unsigned MAX_WRONG_GUESSES = 32;

/* The parts of a compressed file must stay in the stream's cache until they are read. */
constexpr size_t MEMORY_PER_THREAD = 16 * MIB;

struct part {
    struct input input;
    struct converter converter;
    bool is_ready;
};

struct round {
    struct scanner *scanner;
    struct converter *converter;
    struct workers *workers;
    size_t part_size;
    unsigned thread_count;
    uint64_t start;
    struct time_unit_state time_unit; /* that the parts assume */
    struct part *parts;               /* a ring */
    size_t slot_count;

    pthread_mutex_t lock;
    pthread_cond_t committed;
    size_t committed_count;
    bool is_committing, is_stopped;
};

static unsigned choose_thread_count(const struct round *round)
{
    const struct import_store *store = round->converter->importer->store;
    return (unsigned)MIN(workers_cpus(round->workers) / MAX(store->running_count + 0U, 1U),
                         store->blocks->budget->size / MEMORY_PER_THREAD);
}

static inline bool has_same_time_unit(const struct round *round)
{
    struct time_unit_state current = round->scanner->time_unit;
    return current.unit == round->time_unit.unit && current.is_resolved == round->time_unit.is_resolved;
}

static inline int scan_event(struct round *round, struct error *err)
{
    struct scanned event;
    int rc = scanner_next(round->scanner, &event, err);
    return rc != 0 || round->scanner->state == SCANNER_AT_END ? rc : converter_add(round->converter, &event, err);
}

/* A failure only leaves events to the scanner, which reports it if it meets it too. */
static void convert_part(const struct round *round, struct part *part, uint64_t offset)
{
    struct converter *converter = &part->converter;
    struct converted_row *rows = converter->rows.items;
    struct error ignored;
    converter->rows.count = converter->values.length = converter->attributes.length = 0;
    input_seek(&part->input, offset);
    if (input_want(&part->input, round->part_size + PART_OVERLAP, &ignored) != 0)
        return;
    const char *text = (const char *)part->input.next, *end = (const char *)part->input.end, *at = text;
    const char *limit = text + MIN(round->part_size, (size_t)(end - text));
    for (unsigned wrong_count = 0; at < limit && wrong_count < MAX_WRONG_GUESSES;) {
        if (*at != '{' && (at = memchr(at, '{', (size_t)(limit - at))) == nullptr)
            return;
        struct scanned event;
        size_t first = converter->rows.count;
        uint32_t start = (uint32_t)(at - text);
        bool is_convertible = scanner_try_parse(at, end, round->time_unit, &event);
        wrong_count += event.whole.length == 0;
        at = json_skip_commas(at + MAX(event.whole.length, 1U));
        if (!is_convertible)
            continue;
        if (converter_add(converter, &event, &ignored) != 0) {
            converter->rows.count = first;
            return;
        }
        for (size_t i = first; i < converter->rows.count; i++)
            rows[i].start = start;
        /* An event with no rows is skipped along with the one before it. */
        if (converter->rows.count > first || (first > 0 && rows[first - 1].end == start))
            rows[converter->rows.count - 1].end = (uint32_t)(at - text);
    }
}

static int commit_part(struct round *round, struct part *part, uint64_t offset, struct error *err)
{
    struct scanner *scanner = round->scanner;
    struct input *input = &scanner->input, previous = *input;
    /* The scanner takes over the part's text, so that it reads nothing twice. */
    if (input_offset(input) < part->input.end_offset) {
        *input = part->input;
        part->input = previous;
        input_seek(input, input_offset(&previous));
    }
    struct converted_row *row = part->converter.rows.items, *end = row + part->converter.rows.count;
    int rc = 0;
    while (rc == 0 && scanner->state != SCANNER_AT_END) {
        bool may_skip = scanner_is_among_events(scanner) && has_same_time_unit(round);
        if (may_skip)
            input->next = (const uint8_t *)json_skip_commas((const char *)input->next);
        uint64_t position = input_offset(input) - offset;
        if (position >= round->part_size)
            break;
        while (row < end && row->start < position)
            row++;
        rc = EAGAIN;
        while (may_skip && row < end && row->start == position &&
               (rc = converter_commit(round->converter, &part->converter, row, err)) == 0)
            row++;
        if (rc == 0)
            input_seek(input, offset + row[-1].end);
        else if (rc == EAGAIN)
            rc = scan_event(round, err);
    }
    return rc;
}

/* Whichever thread finds the next part ready commits it, so a thread waits only if the ring is full. */
static int process_part(void *context, size_t index, struct error *err)
{
    struct round *round = context;
    struct part *part = &round->parts[index % round->slot_count];
    int rc = 0;
    pthread_mutex_lock(&round->lock);
    while (rc == 0 && !round->is_stopped && index >= round->committed_count + round->slot_count)
        rc = task_wait(&round->committed, &round->lock, err);
    if (rc == 0 && !round->is_stopped) {
        pthread_mutex_unlock(&round->lock);
        if ((rc = task_yield(err)) == 0)
            convert_part(round, part, round->start + index * round->part_size);
        pthread_mutex_lock(&round->lock);
        part->is_ready = rc == 0;
    }
    while (rc == 0 && !round->is_stopped && !round->is_committing &&
           (part = &round->parts[round->committed_count % round->slot_count])->is_ready) {
        round->is_committing = true;
        pthread_mutex_unlock(&round->lock);
        rc = commit_part(round, part, round->start + round->committed_count * round->part_size, err);
        pthread_mutex_lock(&round->lock);
        round->is_committing = part->is_ready = false;
        round->committed_count++;
        round->is_stopped |= round->scanner->state == SCANNER_AT_END || !has_same_time_unit(round) ||
                             choose_thread_count(round) < round->thread_count;
        pthread_cond_broadcast(&round->committed);
    }
    round->is_stopped |= rc != 0;
    pthread_mutex_unlock(&round->lock);
    return rc;
}

/* Does nothing if there is no memory to spare. */
static int run_round(struct round *round, struct error *err)
{
    const struct input *input = &round->scanner->input;
    struct budget *budget = round->converter->importer->store->blocks->budget;
    while (!budget_try_reserve(budget, BUDGET_IMPORT, (round->slot_count = round->thread_count + 2) * PART_MEMORY))
        if ((round->thread_count /= 2) < 2)
            return 0;
    round->start = input_offset(input);
    round->time_unit = round->scanner->time_unit;
    round->committed_count = round->is_stopped = false;
    round->parts = calloc(round->slot_count, sizeof *round->parts);
    int rc = round->parts != nullptr ? 0 : error_no_memory(err);
    for (size_t i = 0; rc == 0 && i < round->slot_count; i++) {
        struct part *part = &round->parts[i];
        input_init(&part->input, input->blob, input->name, 0, input->largest_read);
        part->converter =
            (struct converter){round->converter->importer, round->converter->id_seed, .is_speculative = true,
                               .rows.items = malloc(MAX_CONVERTED_ROWS * sizeof(struct converted_row))};
        rc = part->converter.rows.items != nullptr ? 0 : error_no_memory(err);
    }
    if (rc == 0)
        rc = workers_for_each(round->workers, MAX_PARTS_PER_ROUND, round->thread_count, process_part, round, err);
    for (size_t i = 0; round->parts != nullptr && i < round->slot_count; i++) {
        input_free(&round->parts[i].input);
        converter_free(&round->parts[i].converter);
    }
    free(round->parts);
    budget_release(budget, BUDGET_IMPORT, round->slot_count * PART_MEMORY);
    return rc;
}

int scan_in_parallel(struct scanner *scanner, struct converter *converter, struct workers *workers, size_t part_size,
                     struct error *err)
{
    struct round round = {scanner,
                          converter,
                          workers,
                          part_size,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .committed = PTHREAD_COND_INITIALIZER};
    int rc = 0;
    while (rc == 0 && scanner->state != SCANNER_AT_END) {
        uint64_t limit = input_offset(&scanner->input) + 2 * part_size;
        while (rc == 0 && scanner->state != SCANNER_AT_END && input_offset(&scanner->input) < limit)
            rc = scan_event(&round, err);
        if (rc == 0 && scanner->state != SCANNER_AT_END && (rc = task_yield(err)) == 0 && task_may_recruit() &&
            (round.thread_count = choose_thread_count(&round)) > 1)
            rc = run_round(&round, err);
    }
    return rc;
}
