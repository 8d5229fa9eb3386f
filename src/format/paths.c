#include "format/paths.h"

#include "format/rank_digits.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

const char *const output_words[] = {[OUTPUT_NONE] = "", [OUTPUT_STDOUT] = "stdout", [OUTPUT_STDERR] = "stderr"};

/* How surely a number is the rank in the whole job, from least to most. */
enum claim {
    CLAIM_NONE,
    CLAIM_LOCAL,
    CLAIM_N_OF_M,
    CLAIM_RANK,
    CLAIM_GLOBAL
};

static bool is_separator(char letter)
{
    return letter == '-' || letter == '_' || letter == '.';
}

/* Whether the text from `start` to `end` ends in `word`, in any letter case. */
static bool ends_in(const char *start, const char *end, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(end - start) >= length && strncasecmp(end - length, word, length) == 0;
}

static const char *before_separator(const char *start, const char *end)
{
    return end > start && is_separator(end[-1]) ? end - 1 : end;
}

static const char *before_digits(const char *start, const char *end)
{
    while (end > start && end[-1] >= '0' && end[-1] <= '9')
        end--;
    return end;
}

/* `word` is at a "rank" in the path. */
static enum claim claim_of_word(const char *path, const char *word)
{
    const char *qualifier_end = before_separator(path, word);
    if (ends_in(path, qualifier_end, "global") || ends_in(path, qualifier_end, "world"))
        return CLAIM_GLOBAL;
    if (ends_in(path, qualifier_end, "local") || ends_in(path, qualifier_end, "node"))
        return CLAIM_LOCAL;
    bool ends_another_word = word > path && word[-1] >= 'a' && word[-1] <= 'z' && word[0] == 'r'; /* pagerank2 */
    return ends_another_word ? CLAIM_NONE : CLAIM_RANK;
}

static bool rank_by_n_of_m(const char *path, struct report *report, uint32_t *rank)
{
    static const char OF[] = "-of-";
    bool found = false;
    for (const char *of = path; (of = strstr(of, OF)) != nullptr; of++) {
        const char *digits = before_digits(path, of);
        found |= digits > path && digits[-1] == '-' && strspn(of + strlen(OF), DIGITS) > 0 &&
                 rank_digits_parse((struct rank_digits){digits, (size_t)(of - digits)}, path, report, rank);
    }
    return found;
}

static enum claim best_claim(const char *path, struct report *report, uint32_t *rank)
{
    static const char RANK[] = "rank";
    enum claim best = rank_by_n_of_m(path, report, rank) ? CLAIM_N_OF_M : CLAIM_NONE;
    for (const char *word = path; (word = strcasestr(word, RANK)) != nullptr; word++) {
        const char *digits = word + strlen(RANK) + is_separator(word[strlen(RANK)]);
        enum claim claim = claim_of_word(path, word);
        if (claim != CLAIM_NONE && claim >= best &&
            rank_digits_parse((struct rank_digits){digits, strspn(digits, DIGITS)}, path, report, rank))
            best = claim;
    }
    return best;
}

bool path_rank(const char *path, uint32_t *rank)
{
    return path_parse_rank(path, nullptr, rank);
}

bool path_parse_rank(const char *path, struct report *report, uint32_t *rank)
{
    return best_claim(path, report, rank) != CLAIM_NONE;
}

bool path_rank_in_job(const char *path, uint32_t *rank)
{
    return best_claim(path, nullptr, rank) > CLAIM_LOCAL;
}

/* Before one closing .N, -N, _N, .rankN or -of-N. Gives `end` if there is none, as in "data.h5". */
static const char *before_number(const char *name, const char *end)
{
    const char *digits = before_digits(name, end), *rest = before_separator(name, digits);
    if (digits == end)
        return end;
    if (ends_in(name, rest, ".rank"))
        return rest - strlen(".rank");
    if (ends_in(name, rest, "-of"))
        return rest - strlen("-of");
    return rest < digits ? rest : end;
}

struct extension path_extension(const char *name)
{
    const char *end = name + strlen(name);
    for (const char *shorter; (shorter = before_number(name, end)) < end;)
        end = shorter;
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    dot = dot != nullptr && dot > name ? dot : end;
    return (struct extension){.start = dot, .length = (size_t)(end - dot), .is_numbered = *end != '\0'};
}

enum output path_output(const char *path)
{
    enum output last = OUTPUT_NONE;
    for (const char *word = path; (word = strcasestr(word, "std")) != nullptr; word++)
        for (enum output output = OUTPUT_STDOUT; output <= OUTPUT_STDERR; output++)
            if (strncasecmp(word, output_words[output], strlen(output_words[output])) == 0)
                last = output;
    return last;
}
