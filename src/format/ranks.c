#include "format/ranks.h"

#include "base/digits.h"
#include "base/text.h"
#include "source/catalog.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_NAME = NAME_MAX - 12,
    LONGEST_EXTENSION = 64
}; /* leaves room for a ~N and a view's extension */

struct style {
    bool shows_rank, shows_thread;
    int rank_digits, thread_digits, context_digits, stream_digits;
};

int ranks_add(struct ranks *ranks, const struct rank *rank, struct error *err)
{
    if (ranks->all.count >= COUNT_LIMIT)
        return error_set(err, EFBIG, "more than the limit of %" PRIu32 " ranks", COUNT_LIMIT);
    struct rank *place = array_push(&ranks->all);
    if (place == nullptr)
        return error_no_memory(err);
    *place = *rank;
    return 0;
}

void ranks_free(struct ranks *ranks)
{
    free(ranks->all.items);
    arena_free(&ranks->arena);
    *ranks = (struct ranks){0};
}

static void widen(int *digits, uint32_t number)
{
    int needed = 1;
    for (; number >= 10; number /= 10)
        needed++;
    *digits = MAX(*digits, needed);
}

static struct style style_of(const struct ranks *ranks)
{
    struct style style = {0};
    bool some_rank = false;
    ARRAY_EACH(rank, &ranks->all) {
        some_rank |= rank->rank != 0;
        style.shows_thread |= rank->thread != 0 || rank->kind == RANK_GPU;
        widen(&style.rank_digits, rank->rank);
        widen(rank->kind == RANK_GPU ? &style.context_digits : &style.thread_digits, rank->thread);
        widen(&style.stream_digits, rank->gpu_stream);
    }
    style.shows_rank = some_rank || !style.shows_thread;
    return style;
}

static int compare_ids(const struct rank *a, const struct rank *b)
{
    uint64_t first[] = {a->kind == RANK_UNKNOWN, a->rank, a->kind, a->thread, a->gpu_stream, a->series};
    uint64_t second[] = {b->kind == RANK_UNKNOWN, b->rank, b->kind, b->thread, b->gpu_stream, b->series};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] != second[i])
            return compare_unsigned(first[i], second[i]);
    return a->kind == RANK_UNKNOWN ? strcmp(a->name, b->name) : 0;
}

static int compare_ids_then_source(const void *a, const void *b)
{
    const struct rank *first = a, *second = b;
    int order = compare_ids(first, second);
    return order != 0 ? order : compare_unsigned(first->item, second->item);
}

static int compare_names(const char *a, const char *b)
{
    int order = text_compare_natural(a, b);
    return order != 0 ? order : strcmp(a, b);
}

static int compare_by_name(const void *a, const void *b)
{
    const struct rank *first = a, *second = b;
    int order = compare_names(first->name, second->name);
    order = order != 0 ? order : compare_unsigned(first->kind, second->kind);
    return order != 0 ? order : compare_unsigned(first->item, second->item);
}

static void append_label(struct buffer *out, const struct rank *rank, const struct style *style)
{
    if (style->shows_rank)
        buffer_printf(out, "%s%0*" PRIu32 "%s", rank->kind == RANK_LINE ? "line" : "", style->rank_digits, rank->rank,
                      style->shows_thread ? "." : "");
    if (rank->kind == RANK_GPU)
        buffer_printf(out, "gpu%0*" PRIu32 "-%0*" PRIu32, style->context_digits, rank->thread, style->stream_digits,
                      rank->gpu_stream);
    else if (style->shows_thread)
        buffer_printf(out, "%0*" PRIu32, style->thread_digits, rank->thread);
}

/* Gives the rank its name from `label`, which it empties. */
static bool set_name(struct ranks *ranks, struct rank *rank, struct buffer *label, size_t repeat, const char *extension)
{
    if (repeat > 1)
        buffer_printf(label, "~%zu", repeat);
    size_t label_length = label->length;
    buffer_append(label, extension, strnlen(extension, LONGEST_EXTENSION));
    /* The end of a path tells files apart better than its start. */
    size_t excess = label->length - MIN(label->length, LONGEST_NAME);
    rank->label_length = (uint8_t)(label_length - excess);
    rank->name = label->failed ? nullptr : arena_copy(&ranks->arena, label->data + excess, label->length - excess);
    label->length = 0;
    return rank->name != nullptr;
}

static bool rename_unknown(struct ranks *ranks, struct rank *rank, struct buffer *label, size_t repeat)
{
    const char *dot = strrchr(rank->name, '.'), *end = rank->name + strlen(rank->name);
    dot = dot != nullptr && end - dot <= LONGEST_EXTENSION ? dot : end;
    buffer_append(label, rank->name, (size_t)(dot - rank->name));
    return set_name(ranks, rank, label, repeat, dot);
}

static bool label_all(struct ranks *ranks, struct buffer *label)
{
    struct style style = style_of(ranks);
    struct rank previous = {0};
    bool named = true;
    array_sort(&ranks->all, compare_ids_then_source);
    for (size_t i = 0, repeat = 0; named && i < ranks->all.count; i++) {
        struct rank *rank = &ranks->all.items[i];
        repeat = i > 0 && compare_ids(&previous, rank) == 0 ? repeat + 1 : 1;
        previous = *rank;
        if (rank->kind != RANK_UNKNOWN)
            append_label(label, rank, &style);
        named = rank->kind == RANK_UNKNOWN ? rename_unknown(ranks, rank, label, repeat)
                                           : set_name(ranks, rank, label, repeat, rank->name);
    }
    return named;
}

int ranks_finish(struct ranks *ranks, struct error *err)
{
    struct buffer label = {0};
    bool named = label_all(ranks, &label);
    /* A file that keeps its own name may have another's label for a name. */
    for (bool clashed = true; named && clashed;) {
        array_sort(&ranks->all, compare_by_name);
        clashed = false;
        for (size_t i = 1, first = 0; named && i < ranks->all.count; i++) {
            struct rank *rank = &ranks->all.items[i];
            if (strcmp(rank->name, ranks->all.items[first].name) != 0) {
                first = i;
            } else {
                named = rename_unknown(ranks, rank, &label, i - first + 1);
                clashed = true;
            }
        }
    }
    buffer_free(&label);
    return named ? 0 : error_no_memory(err);
}

static bool is_same_rank(const struct rank *a, const struct rank *b)
{
    return compare_ids(a, b) == 0 && strcmp(a->name, b->name) == 0 && a->label_length == b->label_length &&
           a->title == b->title && a->blob == b->blob && a->entry == b->entry && a->more_count + b->more_count == 0;
}

bool ranks_merge_if_equal(struct ranks *kept, struct ranks *duplicate)
{
    if (kept->all.count != duplicate->all.count)
        return false;
    for (size_t i = 0; i < kept->all.count; i++)
        if (!is_same_rank(&kept->all.items[i], &duplicate->all.items[i]))
            return false;
    for (size_t i = 0; i < kept->all.count; i++)
        kept->all.items[i].item = duplicate->all.items[i].item;
    ranks_free(duplicate);
    return true;
}

const struct rank *ranks_find(const struct ranks *ranks, const char *name)
{
    const struct rank *all = ranks->all.items, *alias = nullptr;
    size_t low = 0;
    for (size_t high = ranks->all.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (text_compare_natural(all[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < ranks->all.count && text_compare_natural(all[low].name, name) == 0; low++) {
        if (strcmp(all[low].name, name) == 0)
            return &all[low];
        alias = all[low].kind != RANK_UNKNOWN ? &all[low] : alias;
    }
    return alias;
}

static void append_number(struct buffer *out, uint32_t number)
{
    char digits[DIGITS_ROOM];
    buffer_append(out, digits, (size_t)(write_unsigned(digits, number) - digits));
}

void rank_append_rank(struct buffer *out, const struct rank *rank)
{
    if (rank_is_numbered(rank)) {
        append_number(out, rank->rank);
        return;
    }
    char label[UINT8_MAX + 1];
    snprintf(label, sizeof label, "%.*s", rank->label_length, rank->name);
    text_escape_field(out, label);
}

void rank_append_columns(struct buffer *out, const struct rank *rank, uint32_t thread)
{
    rank_append_rank(out, rank);
    buffer_append(out, "\t", 1);
    rank_append_thread(out, rank, thread);
}

void rank_append_thread(struct buffer *out, const struct rank *rank, uint32_t thread)
{
    if (rank->kind == RANK_GPU)
        buffer_printf(out, "gpu%" PRIu32 "-%" PRIu32, rank->thread, rank->gpu_stream);
    else if (rank->kind != RANK_LINE)
        append_number(out, rank->thread + thread);
}
