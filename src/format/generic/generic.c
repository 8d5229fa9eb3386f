/* Any other directory of per-rank files. A number in a name is often a pid, a step or a time, so a file gets a rank
 * only where the trace or the user says that it is one. */
#include "format/generic/generic.h"

#include "base/text.h"
#include "format/formats.h"
#include "format/paths.h"
#include "format/places.h"
#include "format/rank_digits.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    PROBES_PER_EXTENSION = 8,
    HOLDS_JSON = PROBES_PER_EXTENSION + 1
};

/* A file that belongs in ranks/. */
struct candidate {
    const char *path; /* as in files/, from the trace's own folder */
    uint32_t entry;
};

struct search {
    struct trace *trace;
    struct ranks *ranks;
    ARRAY(struct candidate) candidates; /* in the same order as the ranks */
    struct arena paths;
    struct id_map extensions; /* of the compressed files */
    bool has_numbered;        /* some compressed file's name ends in a number */
    struct id_map probes;     /* for each extension, how many of its files were no JSON; or HOLDS_JSON */
    struct id_map programs;   /* that have a Projections .sts file */
};

static void search_free(struct search *search)
{
    free(search->candidates.items);
    arena_free(&search->paths);
    id_map_free(&search->extensions);
    id_map_free(&search->probes);
    id_map_free(&search->programs);
}

void generic_finish(struct generic *generic)
{
    if (generic->compiled)
        regfree(&generic->pattern);
}

static void generic_close(void *state)
{
    generic_finish(state);
    free(state);
}

int rank_pattern_compile(const char *pattern, regex_t *compiled, struct error *err)
{
    char cause[128] = "it needs a group, in parentheses, around the rank";
    int status = regcomp(compiled, pattern, REG_EXTENDED);
    if (status == 0 && compiled->re_nsub > 0)
        return 0;
    if (status == 0)
        regfree(compiled);
    else
        regerror(status, compiled, cause, sizeof cause);
    return error_set(err, EINVAL, "invalid rank pattern '%s': %s", pattern, cause);
}

static uint64_t extension_id(const struct entry *entry)
{
    struct extension extension = path_extension(entry->name);
    return text_hash_folded(extension.start, extension.length);
}

static bool is_candidate(const struct search *search, const struct entry *entry)
{
    return entry->blob != nullptr && (entry->compressed || search->extensions.count == 0 ||
                                      id_map_get(&search->extensions, extension_id(entry)) != ID_MISSING ||
                                      (search->has_numbered && path_extension(entry->name).is_numbered));
}

static bool add_candidate(struct search *search, uint32_t number)
{
    const struct entry *entry = catalog_entry(&search->trace->catalog, number);
    const char *stored = entry->path;
    struct candidate *candidate = array_push(&search->candidates);
    if (candidate == nullptr)
        return false;
    candidate->entry = number;
    const char *shown =
        entry->parent == CATALOG_ROOT
            ? entry->name
            : arena_printf(&search->paths, "%.*s%s", (int)(basename(stored) - stored), stored, entry->name);
    if (shown == nullptr)
        return false;
    candidate->path = catalog_path_from_home(&search->trace->catalog, shown);
    return true;
}

static bool note_kinds(struct search *search)
{
    const struct catalog *catalog = &search->trace->catalog;
    bool noted = true;
    CATALOG_EACH(number, catalog) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (entry->compressed) {
            noted &= id_map_put(&search->extensions, extension_id(entry), 0);
            search->has_numbered |= path_extension(entry->name).is_numbered;
        }
        if (text_ends_with(entry->name, ".sts"))
            noted &= id_map_put(&search->programs, text_hash_folded(entry->name, strlen(entry->name) - 4), 0);
    }
    return noted;
}

static int find_candidates(struct search *search, struct error *err)
{
    const struct catalog *catalog = &search->trace->catalog;
    const struct generic *generic = search->trace->state;
    bool noted = note_kinds(search);
    CATALOG_EACH(number, catalog) {
        bool belongs = is_candidate(search, catalog_entry(catalog, number));
        int rc = belongs || generic->claim == nullptr ? 0 : generic->claim(search->trace, number, &belongs, err);
        if (rc != 0)
            return rc;
        noted = noted && (!belongs || add_candidate(search, number));
    }
    return noted ? 0 : error_no_memory(err);
}

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    int order = text_compare_natural(first->path, second->path);
    return order != 0 ? order : compare_unsigned(first->entry, second->entry);
}

static bool match_rank(const regex_t *pattern, const char *path, struct report *report, uint32_t *rank)
{
    regmatch_t match[2];
    return regexec(pattern, path, COUNT_OF(match), match, 0) == 0 && match[1].rm_so >= 0 &&
           rank_digits_parse((struct rank_digits){path + match[1].rm_so, (size_t)(match[1].rm_eo - match[1].rm_so)},
                             path, report, rank);
}

bool rank_pattern_match(const regex_t *pattern, const struct catalog *catalog, const struct entry *file, uint32_t *rank)
{
    const char *stored = file->path;
    char shown[PATH_MAX + NAME_MAX + 1];
    snprintf(shown, sizeof shown, "%.*s%s", (int)(basename(stored) - stored), stored, file->name);
    return match_rank(pattern, catalog_path_from_home(catalog, shown), catalog->report, rank) ||
           match_rank(pattern, catalog_path_from_home(catalog, stored), nullptr, rank) ||
           (catalog->home != CATALOG_ROOT &&
            (match_rank(pattern, shown, nullptr, rank) || match_rank(pattern, stored, nullptr, rank)));
}

static bool rank_by_pattern(const struct trace *trace, const struct candidate *candidate, uint32_t *rank)
{
    const struct generic *generic = trace->state;
    return rank_pattern_match(&generic->pattern, &trace->catalog, catalog_entry(&trace->catalog, candidate->entry),
                              rank);
}

/* Before mounting, while the user can still see a warning. */
static int check_pattern(struct trace *trace, struct error *err)
{
    struct search search = {.trace = trace};
    int rc = find_candidates(&search, err);
    bool matched = false;
    uint32_t rank;
    for (size_t i = 0; rc == 0 && !matched && i < search.candidates.count; i++)
        matched = rank_by_pattern(trace, &search.candidates.items[i], &rank);
    if (rc == 0 && !matched && search.candidates.count > 0) {
        char message[PATH_MAX];
        snprintf(message, sizeof message, "--rank-pattern matches no rank in any path, such as %s",
                 search.candidates.items[0].path);
        report_warning_and_cure(&trace->report, message,
                                ". It is an extended regular expression (ERE), which has no \\d: write [0-9]");
    }
    search_free(&search);
    return rc;
}

int generic_start(struct trace *trace, struct error *err)
{
    struct generic *generic = trace->state;
    if (trace->options.rank_pattern == nullptr)
        return 0;
    int rc = rank_pattern_compile(trace->options.rank_pattern, &generic->pattern, err);
    generic->compiled = rc == 0;
    return rc != 0 ? rc : check_pattern(trace, err);
}

static int generic_open(struct trace *trace, struct error *err)
{
    if (trace->only_file != nullptr && !trace->only_file->compressed)
        return error_set(err, EINVAL, "%s: neither compressed nor a trace of a known format", trace->only_file->path);
    trace->state = calloc(1, sizeof(struct generic));
    return trace->state != nullptr ? generic_start(trace, err) : error_no_memory(err);
}

/* PROGRAM.PE.log, where there is a PROGRAM.sts. */
static bool rank_by_processor(const struct search *search, const char *name, uint32_t *rank)
{
    if (!text_ends_with(name, ".log"))
        return false;
    const char *end = strrchr(name, '.'), *dot = memrchr(name, '.', (size_t)(end - name));
    return dot != nullptr &&
           id_map_get(&search->programs, text_hash_folded(name, (size_t)(dot - name))) != ID_MISSING &&
           text_parse_u32(dot + 1, (size_t)(end - dot - 1), 10, rank);
}

static int add_rank(struct search *search, uint32_t position, struct error *err)
{
    const struct trace *trace = search->trace;
    const struct candidate *candidate = &search->candidates.items[position];
    const struct entry *entry = catalog_entry(&trace->catalog, candidate->entry);
    struct rank rank = {.blob = entry->blob, .entry = candidate->entry, .item = position};
    bool known = trace->options.rank_pattern != nullptr
                     ? rank_by_pattern(trace, candidate, &rank.rank)
                     : path_parse_rank(candidate->path, trace->catalog.report, &rank.rank) ||
                           rank_by_processor(search, entry->name, &rank.rank);
    rank.kind = known ? RANK_THREAD : RANK_UNKNOWN;
    return ranks_add(search->ranks, &rank, err);
}

static const char *flatten(struct arena *arena, const char *path)
{
    char *flat = arena_copy(arena, path, strlen(path));
    for (char *slash = flat; slash != nullptr && (slash = strchr(slash, '/')) != nullptr;)
        *slash = '_';
    return flat;
}

/* What follows the label: the extension, after "stdout" or "stderr" if the path has that word elsewhere. */
static const char *name_ending(struct arena *arena, const char *path, enum output output)
{
    struct extension extension = path_extension(basename(path));
    const char *word = output_words[output];
    if (output == OUTPUT_NONE ||
        (extension.length == strlen(word) + 1 && strncasecmp(extension.start + 1, word, strlen(word)) == 0))
        return arena_copy(arena, extension.start, extension.length);
    return arena_printf(arena, ".%s%.*s", word, (int)extension.length, extension.start);
}

static int name_ranks(const struct search *search, struct error *err)
{
    struct arena *arena = &search->ranks->arena;
    for (size_t i = 0; i < search->candidates.count; i++) {
        struct rank *rank = &search->ranks->all.items[i];
        const char *path = search->candidates.items[i].path;
        enum output output = rank->kind == RANK_UNKNOWN ? OUTPUT_NONE : path_output(path);
        rank->series = (uint8_t)output;
        rank->name = rank->kind == RANK_UNKNOWN ? flatten(arena, path) : name_ending(arena, path, output);
        if (rank->name == nullptr)
            return error_no_memory(err);
    }
    return 0;
}

static const struct entry *file_of(const struct search *search, const struct rank *rank)
{
    return catalog_entry(&search->trace->catalog, rank->entry);
}

/* Only JSON holds a rank, and opening each of a million logs to learn that they are none would take minutes. */
static int probe_extensions(struct search *search, struct error *err)
{
    for (size_t i = 0; i < search->ranks->all.count; i++) {
        const struct rank *rank = &search->ranks->all.items[i];
        const struct entry *file = file_of(search, rank);
        uint32_t probes = id_map_get(&search->probes, extension_id(file));
        if (probes != ID_MISSING && probes >= PROBES_PER_EXTENSION)
            continue;
        struct stored_rank stored = {.is_json =
                                         text_ends_with(file->name, ".json") || text_ends_with(file->name, ".pfw")};
        int rc = stored.is_json ? 0 : stored_rank_find(search->trace, rank->entry, false, &stored, err);
        if (rc != 0)
            return rc;
        if (!id_map_put(&search->probes, extension_id(file),
                        stored.is_json         ? HOLDS_JSON
                        : probes == ID_MISSING ? 1
                                               : probes + 1))
            return error_no_memory(err);
    }
    return 0;
}

static int take_stored_rank(void *context, size_t position, struct error *err)
{
    const struct search *search = context;
    struct rank *rank = &search->ranks->all.items[position];
    struct stored_rank stored = {0};
    bool may_hold_one = id_map_get(&search->probes, extension_id(file_of(search, rank))) == HOLDS_JSON;
    int rc = may_hold_one ? stored_rank_find(search->trace, rank->entry, rank->kind == RANK_UNKNOWN, &stored, err) : 0;
    if (stored.found) {
        rank->kind = RANK_THREAD;
        rank->rank = stored.rank;
    }
    return rc;
}

int generic_find_ranks(struct trace *trace, struct ranks *ranks, struct error *err)
{
    struct search search = {.trace = trace, .ranks = ranks};
    int rc = find_candidates(&search, err);
    if (rc == 0)
        array_sort(&search.candidates, compare_candidates);
    for (uint32_t position = 0; rc == 0 && position < search.candidates.count; position++)
        rc = add_rank(&search, position, err);
    if (rc == 0 && trace->options.rank_pattern == nullptr && (rc = probe_extensions(&search, err)) == 0)
        rc = workers_for_each(trace->workers, ranks->all.count, 0, take_stored_rank, &search, err);
    if (rc == 0)
        rc = name_ranks(&search, err);
    search_free(&search);
    return rc;
}

int generic_study_file(struct trace *trace, uint32_t number, struct error *err)
{
    struct stored_rank stored;
    uint32_t rank;
    return stored_rank_find(trace, number, !path_rank(catalog_entry(&trace->catalog, number)->path, &rank), &stored,
                            err);
}

int generic_add_run(struct trace *trace, bool (*is_claimed)(const struct entry *), struct error *err)
{
    const struct catalog *catalog = &trace->catalog;
    struct search search = {.trace = trace};
    bool noted = note_kinds(&search),
         is_likely = is_claimed != nullptr || search.extensions.count > 0 || trace->options.rank_pattern != nullptr;
    uint32_t folder = NO_ENTRY, rank;
    CATALOG_EACH(number, catalog) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (folder == catalog->home && is_likely)
            break;
        if (!is_candidate(&search, entry) && !text_ends_with(entry->name, ".sts") &&
            (is_claimed == nullptr || !is_claimed(entry)))
            continue;
        folder = catalog_common_folder(catalog, folder, entry->parent);
        is_likely =
            is_likely || search.programs.count > 0 || path_rank(catalog_path_from_home(catalog, entry->path), &rank);
    }
    search_free(&search);
    if (!noted || folder == NO_ENTRY)
        return noted ? 0 : error_no_memory(err);
    trace->places->is_guess = !is_likely;
    return places_add(trace->places, generic_keep_telling_names(catalog, folder, catalog->home), "", err);
}

/* Where no format knows a trace, the folder that holds all of ranks/ is one. */
static int generic_find_run(struct trace *trace, struct error *err)
{
    return trace->places->all.count > 0 ? 0 : generic_add_run(trace, nullptr, err);
}

const struct format format_generic = {.study_file = generic_study_file,
                                      .name = "generic",
                                      .takes_rank_pattern = true,
                                      .find_spread_runs = generic_find_run,
                                      .open = generic_open,
                                      .find_ranks = generic_find_ranks,
                                      .close = generic_close};
