/* One .hpctrace file for each thread, named PROGRAM-RANK-THREAD-HOST-PID[-GENERATION]. */
#include "base/text.h"
#include "format/hpctoolkit/hpctoolkit.h"

enum {
    TOKENS = 5,
    RANK_DIGITS = 6,
    THREAD_DIGITS = 3
};

struct token {
    const char *start;
    size_t length;
};

bool loose_is_trace(const struct entry *entry)
{
    return entry->blob != nullptr && text_ends_with(entry->name, HPCTRACE_SUFFIX);
}

static bool parse_pair(const struct token *thread_token, bool padded, uint32_t *rank, uint32_t *thread)
{
    const struct token *rank_token = thread_token + 1;
    return (!padded || (rank_token->length >= RANK_DIGITS && thread_token->length >= THREAD_DIGITS)) &&
           text_parse_u32(rank_token->start, rank_token->length, 10, rank) &&
           text_parse_u32(thread_token->start, thread_token->length, 10, thread);
}

bool loose_parse_name(const char *name, uint32_t *rank, uint32_t *thread)
{
    /* From the right, since the program's name may hold dashes. */
    struct token tokens[TOKENS] = {0};
    const char *end = name + strlen(name), *dash;
    for (int i = 0; i < TOKENS && (dash = memrchr(name, '-', (size_t)(end - name))) != nullptr; i++, end = dash)
        tokens[i] = (struct token){dash + 1, (size_t)(end - dash - 1)};
    /* The padding tells the older form, with no generation, from a program whose name ends in a number. */
    return parse_pair(&tokens[3], true, rank, thread) || parse_pair(&tokens[2], true, rank, thread) ||
           parse_pair(&tokens[3], false, rank, thread);
}

/* text/ counts on one extension for all ranks, and a file's own may be in any case. */
static const char *name_of_unranked(struct arena *arena, const char *name)
{
    char *copy = arena_copy(arena, name, strlen(name));
    if (copy != nullptr)
        memcpy(copy + strlen(name) - strlen(HPCTRACE_SUFFIX), HPCTRACE_SUFFIX, sizeof HPCTRACE_SUFFIX);
    return copy;
}

int loose_find_ranks(struct trace *trace, struct ranks *ranks, struct error *err)
{
    CATALOG_EACH_AT_HOME(number, &trace->catalog) {
        const struct entry *entry = catalog_entry(&trace->catalog, number);
        if (!loose_is_trace(entry))
            continue;
        struct rank rank = {.name = HPCTRACE_SUFFIX, .blob = entry->blob, .entry = number, .item = number};
        if (!loose_parse_name(entry->name, &rank.rank, &rank.thread)) {
            rank.rank = rank.thread = 0;
            rank.name = name_of_unranked(&ranks->arena, entry->name);
            rank.kind = RANK_UNKNOWN;
        }
        int rc = rank.name != nullptr ? ranks_add(ranks, &rank, err) : error_no_memory(err);
        if (rc != 0)
            return rc;
    }
    return 0;
}
