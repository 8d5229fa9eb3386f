#include "analysis/diagnosis/diagnosis_text.h"

#include "base/human_format.h"

#include <stdlib.h>

constexpr size_t MAX_NAME_LENGTH = 72;
constexpr size_t MAX_LIST_LENGTH = 40;

void append_prefix(struct buffer *text, const char *string, size_t max_length)
{
    size_t length = strnlen(string, max_length);
    while (length > 0 && (string[length] & 0xc0) == 0x80)
        length--;
    buffer_append(text, string, length);
    buffer_append_string(text, string[length] != '\0' ? "..." : "");
}

static void append_worker(struct buffer *text, const struct evidence *evidence, uint32_t index)
{
    append_rank_label(text, evidence->tables->analysis->filter, evidence->workers.all.items[index].label);
}

void append_suspect_list(struct buffer *list, const struct evidence *evidence, const struct diagnosis *diagnosis)
{
    uint64_t *ranks = calloc(diagnosis->suspects.count + 1, sizeof *ranks);
    size_t count = 0;
    if (ranks == nullptr) {
        list->failed = true;
        return;
    }
    ARRAY_EACH(suspect, &diagnosis->suspects)
        if (evidence->workers.all.items[*suspect].rank != ABSENT)
            ranks[count++] = (uint64_t)evidence->workers.all.items[*suspect].rank;
    array_sort_items(ranks, count, sizeof *ranks, array_compare_keys);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ranks[last + 1] <= ranks[last] + 1)
            last++;
        append_rank_range(list, ranks[first], ranks[last]);
    }
    ARRAY_EACH(suspect, &diagnosis->suspects) {
        if (evidence->workers.all.items[*suspect].rank == ABSENT) {
            buffer_append(list, ",", list->length > 0);
            append_worker(list, evidence, *suspect);
        }
    }
    free(ranks);
}

static void append_subject(struct buffer *text, const struct evidence *evidence, const struct diagnosis *diagnosis)
{
    struct buffer list = {};
    append_suspect_list(&list, evidence, diagnosis);
    const char *ranks = buffer_string(&list);
    bool is_plural = diagnosis->suspects.count > 1;
    text->failed |= list.failed;
    buffer_append_string(text, is_plural ? "Ranks " : "Rank ");
    append_prefix(text, list.failed ? "" : ranks, is_plural ? MAX_LIST_LENGTH : MAX_NAME_LENGTH);
    buffer_append_string(text, is_plural ? " are slow" : " is slow");
    buffer_free(&list);
}

static void append_function(struct buffer *text, const struct evidence *evidence, const struct blame *blame)
{
    const struct symbols *symbols = evidence->tables->analysis->storage.symbols;
    append_prefix(text, symbols_get(symbols, blame->name)->name, MAX_NAME_LENGTH);
    if (blame->caller != 0) {
        buffer_append_string(text, ", called from ");
        append_prefix(text, symbols_get(symbols, blame->caller)->name, MAX_NAME_LENGTH);
    }
}

static void append_occasion(struct buffer *text, const struct diagnosis *diagnosis)
{
    const struct episode *longest = &diagnosis->episodes[0].episode;
    if (diagnosis->episode_count > 0 && longest->step != ABSENT)
        buffer_printf(text, " in step %" PRId64, longest->step);
    else
        buffer_printf(text, " from %s to %s", format_duration((uint64_t)diagnosis->start).text,
                      format_duration((uint64_t)diagnosis->end).text);
    for (size_t i = 1; i < diagnosis->episode_count; i++) {
        const struct episode *other = &diagnosis->episodes[i].episode;
        if (longest->step != ABSENT ? other->step != longest->step
                                    : other->since >= longest->end || other->end <= longest->since) {
            buffer_append_string(text, ", and at least once more");
            break;
        }
    }
}

static void append_suspects(struct buffer *text, const struct evidence *evidence, const struct diagnosis *diagnosis,
                            const struct blame *blame)
{
    append_subject(text, evidence, diagnosis);
    if (diagnosis->start != ABSENT)
        append_occasion(text, diagnosis);
    else if (!diagnosis->is_by_comparison)
        buffer_append_string(text, " throughout");
    if (blame->name != 0) {
        buffer_append_string(text, ": ");
        if (diagnosis->suspects.count > 1 && diagnosis->kind == DIAGNOSIS_STRAGGLER) {
            buffer_append_string(text, "rank ");
            append_worker(text, evidence, diagnosis->suspects.items[0]);
        } else {
            buffer_append_string(text, diagnosis->suspects.count > 1 ? "they" : "it");
        }
        buffer_printf(text, " spend%s %s more than the others in ",
                      diagnosis->suspects.count > 1 && diagnosis->kind != DIAGNOSIS_STRAGGLER ? "" : "s",
                      format_duration(blame->excess).text);
        append_function(text, evidence, blame);
    }
    buffer_printf(text, ". This costs the others %s, %s of the run", format_duration(diagnosis->loss).text,
                  format_percent((double)diagnosis->loss, (double)evidence->duration).text);
    if (diagnosis->relay != ID_MISSING) {
        buffer_append_string(text, ", much of it through rank ");
        append_worker(text, evidence, diagnosis->relay);
        buffer_append_string(text, ", which waits itself");
    }
    buffer_append_string(text, blame->name != 0 ? "." : ". No one traced function explains it.");
    if (diagnosis->is_by_comparison)
        buffer_append_string(text, " The evidence is a comparison of the ranks' own times, not matched waits.");
}

static void append_obstacle(struct buffer *text, const struct evidence *evidence, const struct diagnosis *diagnosis)
{
    static const char *const REASONS[] = {
        [OBSTACLE_NO_EVENTS] = "no time is recorded",
        [OBSTACLE_ONE_RANK] = "there is only one rank, so nothing to compare",
        [OBSTACLE_SEPARATE_CAPTURES] = "the files were recorded at different times; choose those of one capture",
        [OBSTACLE_FEW_SAMPLES] = "the ranks have too few samples to compare",
        [OBSTACLE_MISSING_RANKS] = "none of the ranks here stands out, and others are missing",
        [OBSTACLE_DAMAGE] = "none stands out, but the trace is damaged",
        [OBSTACLE_NO_COMMUNICATION] = "none works clearly longer, and the trace shows no communication",
        [OBSTACLE_UNMATCHED] = "none stands out, and much of the communication cannot be matched",
        [OBSTACLE_LOST_START] = "ranks wait in the first step, but calls of that step may be missing",
        [OBSTACLE_SHORT_WINDOW] = "--from and --to leave too few steps or waits to compare; widen the window",
        [OBSTACLE_UNCONFIRMED] = "the waits and the ranks' own times do not point to the same one"};
    buffer_printf(text, "Cannot tell which rank is slow: %s.", REASONS[diagnosis->obstacle]);
    if (diagnosis->obstacle == OBSTACLE_UNCONFIRMED)
        buffer_printf(text, " Ranks wait for %s of the run.",
                      format_percent((double)diagnosis->mean_wait, (double)evidence->duration).text);
}

void append_diagnosis_text(struct buffer *text, const struct evidence *evidence, const struct diagnosis *diagnosis,
                           const struct blame *blame)
{
    struct short_text share = format_percent((double)diagnosis->loss, (double)evidence->duration);
    if (diagnosis->kind == DIAGNOSIS_UNDETERMINED) {
        append_obstacle(text, evidence, diagnosis);
    } else if (diagnosis->kind == DIAGNOSIS_BALANCED) {
        buffer_printf(text, "The ranks are balanced: they lose at most %s of the run to waiting.", share.text);
    } else if (diagnosis->kind == DIAGNOSIS_MOVING_STRAGGLER) {
        buffer_printf(text, "The slow rank changes through the run. Each rank waits %s on average, %s of the run.",
                      format_duration(diagnosis->loss).text, share.text);
        if (blame->name != 0) {
            buffer_append_string(text, " In the longest waits, the slow rank spends more time than the others in ");
            append_function(text, evidence, blame);
            buffer_append_string(text, ".");
        }
    } else {
        append_suspects(text, evidence, diagnosis, blame);
    }
}
