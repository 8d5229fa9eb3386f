/* Which folders hold runs in JSON. One run may have a folder for each rank, host or profiling cycle, so folders are
 * told apart only where a rank comes twice, or where one has ranks and another has none. */
#include "base/text.h"
#include "format/chrome/chrome.h"
#include "format/paths.h"
#include "format/places.h"

#include <stdlib.h>
#include <strings.h>

enum {
    MOST_RANKS_READ = 64,
    SHAPE_OF_TRACE = PROBES_PER_SHAPE + 1
};

struct search {
    struct trace *trace;
    const struct catalog *catalog;
    struct id_map shapes; /* how many files of each were no trace; or SHAPE_OF_TRACE */
    bool is_at_home;
    ARRAY(uint32_t) files; /* the traces; a folder's are side by side */
    size_t folder_count;
    uint32_t unsure_folder; /* above all files that were not looked into, or NO_ENTRY */
    unsigned ranks_read;
    struct id_map holders;    /* from a rank to the last file that had it */
    struct id_map forks;      /* the folders that have several runs below them */
    const regex_t *pattern;   /* of --rank-pattern, or nullptr */
    uint32_t ranked_folder;   /* above all files that have shown a rank, or NO_ENTRY */
    ARRAY(uint32_t) rankless; /* a file of each folder where none has */
};

static bool is_open_to_question(const struct search *search, const struct entry *entry)
{
    return !search->trace->places->is_taken[entry->parent] && chrome_may_be_trace(search->trace, entry);
}

/* One file speaks for all of its shape. */
static int judge_shapes(struct search *search, struct error *err)
{
    unsigned probes = 0;
    CATALOG_EACH(number, search->catalog) {
        const struct entry *entry = catalog_entry(search->catalog, number);
        if (!is_open_to_question(search, entry))
            continue;
        uint64_t shape = chrome_shape_of(entry);
        uint32_t made = id_map_get(&search->shapes, shape);
        bool is_named = chrome_is_named_as_trace(entry);
        made = made == ID_MISSING ? 0 : made;
        if (made >= PROBES_PER_SHAPE || (!is_named && probes++ >= MOST_PROBES))
            continue;
        enum likeness likeness = LIKENESS_TRACE;
        int rc = is_named ? 0 : scanner_probe(search->trace, number, &likeness, err);
        if (rc != 0)
            return rc;
        search->is_at_home = likeness == LIKENESS_TRACE && entry->parent == search->catalog->home;
        if (search->is_at_home)
            return 0;
        if (!id_map_put(&search->shapes, shape,
                        likeness == LIKENESS_TRACE ? SHAPE_OF_TRACE : made + (likeness != LIKENESS_UNSURE)))
            return error_no_memory(err);
    }
    return 0;
}

static int list_files(struct search *search, struct error *err)
{
    uint32_t last_folder = NO_ENTRY;
    CATALOG_EACH(number, search->catalog) {
        const struct entry *entry = catalog_entry(search->catalog, number);
        uint32_t verdict = is_open_to_question(search, entry) ? id_map_get(&search->shapes, chrome_shape_of(entry)) : 0;
        if (verdict == ID_MISSING || verdict == PROBES_PER_SHAPE)
            search->unsure_folder = catalog_common_folder(search->catalog, search->unsure_folder, entry->parent);
        if (verdict != SHAPE_OF_TRACE)
            continue;
        uint32_t *file = array_push(&search->files);
        if (file == nullptr)
            return error_no_memory(err);
        *file = number;
        search->folder_count += entry->parent != last_folder;
        last_folder = entry->parent;
    }
    return 0;
}

/* As step5 and step10 are. */
static bool are_cycles(const char *first, const char *second)
{
    static const char *const words[] = {"step", "iter", "iteration", "epoch", "cycle", "batch"};
    size_t length = strlen(first);
    while (length > 0 && text_is_digit(first[length - 1]))
        length--;
    if (strncmp(first, second, length) != 0 || second[length + strspn(second + length, "0123456789")] != '\0')
        return false;
    length -= length > 0 && strchr("-_.=", first[length - 1]) != nullptr;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (length >= strlen(words[i]) &&
            strncasecmp(first + length - strlen(words[i]), words[i], strlen(words[i])) == 0)
            return true;
    return false;
}

/* The folder where the paths of two files of one rank part into runs, or NO_ENTRY if they are of one run. */
static uint32_t find_fork(const struct catalog *catalog, uint32_t first_file, uint32_t second_file)
{
    const struct entry *first = catalog_entry(catalog, first_file), *second = catalog_entry(catalog, second_file);
    while (first->parent != second->parent)
        if (first->parent > second->parent)
            first = catalog_entry(catalog, first->parent);
        else
            second = catalog_entry(catalog, second->parent);
    return first->blob != nullptr || second->blob != nullptr || are_cycles(first->name, second->name) ? NO_ENTRY
                                                                                                      : first->parent;
}

static int read_rank(struct search *search, uint32_t file, bool thorough, struct stored_rank *stored, struct error *err)
{
    *stored = (struct stored_rank){0};
    if (search->pattern != nullptr)
        return 0;
    search->ranks_read++;
    return stored_rank_find(search->trace, file, thorough, stored, err);
}

static int add_fork(struct search *search, uint32_t fork, struct error *err)
{
    for (; id_map_get(&search->forks, fork) == ID_MISSING; fork = catalog_entry(search->catalog, fork)->parent)
        if (!id_map_put(&search->forks, fork, 0))
            return error_no_memory(err);
    return 0;
}

static int note_rank(struct search *search, uint32_t file, uint32_t rank, struct error *err)
{
    const struct catalog *catalog = search->catalog;
    search->ranked_folder = catalog_common_folder(catalog, search->ranked_folder, catalog_entry(catalog, file)->parent);
    uint32_t other = id_map_get(&search->holders, rank);
    if (!id_map_put(&search->holders, rank, file))
        return error_no_memory(err);
    uint32_t fork = other != ID_MISSING ? find_fork(catalog, other, file) : NO_ENTRY;
    if (fork == NO_ENTRY || id_map_get(&search->forks, fork) != ID_MISSING || search->ranks_read >= 2 * MOST_RANKS_READ)
        return 0;
    /* Each host may number its files from 0, and what a file stores overrules its name. */
    struct stored_rank first, second;
    int rc = read_rank(search, other, false, &first, err);
    if (rc != 0 || (rc = read_rank(search, file, false, &second, err)) != 0 ||
        (first.found ? first.rank : rank) != (second.found ? second.rank : rank))
        return rc;
    return add_fork(search, fork, err);
}

static bool rank_by_name(const struct search *search, const struct entry *file, uint32_t *rank)
{
    if (search->pattern != nullptr)
        return rank_pattern_match(search->pattern, search->catalog, file, rank);
    const char *folder = catalog_entry(search->catalog, file->parent)->name;
    return path_rank_in_job(file->name, rank) ||
           (strncasecmp(folder, "rank", strlen("rank")) == 0 && path_rank_in_job(folder, rank));
}

/* Of the folder whose files start at *position, which it moves past them. */
static int note_folder(struct search *search, size_t *position, struct error *err)
{
    const struct catalog *catalog = search->catalog;
    uint32_t first = search->files.items[*position], folder = catalog_entry(catalog, first)->parent;
    size_t share = MAX(MOST_RANKS_READ / search->folder_count, 1), read_here = 0;
    bool has_rank = false;
    int rc = 0;
    for (; rc == 0 && *position < search->files.count; ++*position) {
        uint32_t file = search->files.items[*position];
        if (catalog_entry(catalog, file)->parent != folder)
            break;
        struct stored_rank known = {0};
        known.found = rank_by_name(search, catalog_entry(catalog, file), &known.rank);
        if (!known.found && read_here++ < share && search->ranks_read < MOST_RANKS_READ)
            rc = read_rank(search, file, false, &known, err);
        if (rc == 0 && known.found)
            rc = note_rank(search, file, known.rank, err);
        has_rank |= known.found;
    }
    if (rc != 0 || has_rank)
        return rc;
    uint32_t *rankless = array_push(&search->rankless);
    if (rankless == nullptr)
        return error_no_memory(err);
    *rankless = first;
    return 0;
}

/* As a compiler's traces are no part of the training run beside them. */
static int fork_from_ranked(struct search *search, uint32_t file, struct error *err)
{
    const struct catalog *catalog = search->catalog;
    uint32_t folder = catalog_entry(catalog, file)->parent, ranked = search->ranked_folder;
    uint32_t fork = catalog_common_folder(catalog, ranked, folder);
    if (fork == ranked || fork == folder || id_map_get(&search->forks, fork) != ID_MISSING ||
        search->ranks_read >= 2 * MOST_RANKS_READ)
        return 0;
    struct stored_rank stored;
    int rc = read_rank(search, file, true, &stored, err);
    return rc != 0 ? rc : stored.found ? note_rank(search, file, stored.rank, err) : add_fork(search, fork, err);
}

static int find_forks(struct search *search, struct error *err)
{
    const char *text = search->trace->options.rank_pattern;
    regex_t pattern;
    int rc = text != nullptr ? rank_pattern_compile(text, &pattern, err) : 0;
    if (rc != 0)
        return rc;
    search->pattern = text != nullptr ? &pattern : nullptr;
    for (size_t position = 0; rc == 0 && position < search->files.count;)
        rc = note_folder(search, &position, err);
    for (size_t i = 0; rc == 0 && search->ranked_folder != NO_ENTRY && i < search->rankless.count; i++)
        rc = fork_from_ranked(search, search->rankless.items[i], err);
    if (text != nullptr)
        regfree(&pattern);
    search->pattern = nullptr;
    return rc;
}

/* With no ranks, a folder for each host looks just like a folder for each run. */
static void warn_of_doubt(const struct search *search)
{
    const uint32_t *files = search->rankless.items;
    if (search->trace->choice != nullptr || search->ranked_folder != NO_ENTRY || search->rankless.count < 2 ||
        find_fork(search->catalog, files[0], files[1]) == NO_ENTRY)
        return;
    report_warning(&search->trace->report,
                   "the JSON traces of %zu folders, such as %s and %s, are taken for one run; if they are not, choose "
                   "a folder with --trace PATH",
                   search->rankless.count, catalog_entry(search->catalog, files[0])->path,
                   catalog_entry(search->catalog, files[1])->path);
}

/* The highest folder that has this one's run to itself. */
static uint32_t top_of_run(const struct search *search, uint32_t folder)
{
    while (folder != search->catalog->home &&
           id_map_get(&search->forks, catalog_entry(search->catalog, folder)->parent) == ID_MISSING)
        folder = catalog_entry(search->catalog, folder)->parent;
    return folder;
}

static int add_runs(struct search *search, struct error *err)
{
    const struct catalog *catalog = search->catalog;
    struct places *places = search->trace->places;
    struct id_map runs = {0}; /* from the top of each to the folder that holds all of its files */
    struct id_map with_files = {0};
    uint32_t last_folder = NO_ENTRY;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < search->files.count; i++) {
        uint32_t folder = catalog_entry(catalog, search->files.items[i])->parent;
        if (folder == last_folder)
            continue;
        last_folder = folder;
        uint32_t top = top_of_run(search, folder);
        if (!id_map_put(&runs, top, catalog_common_folder(catalog, id_map_get(&runs, top), folder)) ||
            !id_map_put(&with_files, folder, 0))
            rc = error_no_memory(err);
    }
    bool is_alone = runs.count == 1 && places->all.count == 0;
    if (is_alone)
        warn_of_doubt(search);
    for (size_t i = 0; rc == 0 && runs.slots != nullptr && i <= runs.mask; i++) {
        if (!runs.slots[i].used)
            continue;
        uint32_t folder = runs.slots[i].value;
        if (is_alone)
            folder = generic_take_in_ranks(catalog, catalog_common_folder(catalog, search->unsure_folder, folder));
        folder = generic_keep_telling_names(catalog, folder, (uint32_t)runs.slots[i].id);
        rc = id_map_get(&with_files, folder) != ID_MISSING ? places_add(places, folder, "", err)
                                                           : places_add_spread(places, folder, err);
    }
    id_map_free(&runs);
    id_map_free(&with_files);
    return rc;
}

int chrome_find_runs(struct trace *trace, struct error *err)
{
    struct search search = {
        .trace = trace, .catalog = &trace->catalog, .unsure_folder = NO_ENTRY, .ranked_folder = NO_ENTRY};
    int rc = judge_shapes(&search, err);
    if (rc == 0)
        rc = search.is_at_home ? places_add(trace->places, trace->catalog.home, "", err) : list_files(&search, err);
    if (rc == 0 && search.folder_count > 1)
        rc = find_forks(&search, err);
    if (rc == 0)
        rc = add_runs(&search, err);
    free(search.files.items);
    free(search.rankless.items);
    id_map_free(&search.shapes);
    id_map_free(&search.holders);
    id_map_free(&search.forks);
    return rc;
}
