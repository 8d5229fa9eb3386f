/* Gives each worker process its rank: from MPI, the environment, the file's name, or else by counting. */
#include "base/text.h"
#include "format/nsys/candidates.h"

/* Of the recorded ranks, since a view's file is found by its label and one extension for all. */
static const char EXTENSION[] = ".nsys";

static int64_t get_path_rank(const struct nsys_part *part)
{
    return part->scope == SCOPE_FILE && rank_is_numbered(part->file->listed) ? (int64_t)part->file->listed->rank
                                                                             : ABSENT;
}

static int add_candidate(struct candidates *candidates, struct nsys_part part, struct error *err)
{
    const struct trace *trace = candidates->trace;
    const struct nsys_summary *summary = &part.file->survey.summary;
    struct candidate *candidate = array_push(&candidates->all);
    if (candidate == nullptr)
        return error_no_memory(err);
    *candidate = (struct candidate){part, catalog_entry(&trace->catalog, part.file->listed->entry),
                                    get_path_rank(&part), summary->start, .end = summary->end};
    if (trace->options.rank_pattern != nullptr && candidate->rank != ABSENT)
        return 0;
    /* The environment is that of the launched process, which several workers do not share. */
    uint32_t world_size = 0;
    int64_t environment_rank =
        part.scope == SCOPE_FILE ? nsys_session_get_rank(&summary->session, &world_size) : ABSENT;
    int64_t mpi_rank = part.process != nullptr ? part.process->mpi_rank : ABSENT;
    candidate->is_rank_from_environment = mpi_rank == ABSENT && environment_rank != ABSENT;
    candidate->rank = mpi_rank != ABSENT ? mpi_rank : environment_rank != ABSENT ? environment_rank : candidate->rank;
    candidate->part.world_size = candidate->rank == environment_rank ? world_size : 0;
    return 0;
}

static int add_file(struct candidates *candidates, const struct nsys_file *file, struct error *err)
{
    auto processes = &file->survey.processes;
    bool has_mpi_ranks = nsys_has_mpi_ranks(&file->survey);
    const struct nsys_process *worker = processes->count > 0 ? processes->items : nullptr;
    size_t worker_count = 0;
    ARRAY_EACH(process, processes) {
        worker_count += nsys_is_worker(process, has_mpi_ranks);
        worker = nsys_is_worker(process, has_mpi_ranks) ? process : worker;
    }
    if (worker_count <= 1)
        return add_candidate(candidates, (struct nsys_part){file, worker, .scope = SCOPE_FILE}, err);
    int rc = 0;
    ARRAY_EACH(process, processes)
        if (rc == 0 && nsys_is_worker(process, has_mpi_ranks))
            rc = add_candidate(candidates, (struct nsys_part){file, process, .scope = SCOPE_PROCESS}, err);
    return rc != 0 || worker_count == processes->count
               ? rc
               : add_candidate(candidates, (struct nsys_part){file, .scope = SCOPE_HELPERS}, err);
}

/* A launcher may give all of its children one SLURM_PROCID. Other conflicts are between concurrent jobs. */
static int resolve_conflicts(struct candidates *candidates, struct error *err)
{
    const struct candidate *found = candidates_find_conflict(candidates, false);
    if (found == nullptr)
        return 0;
    struct candidate conflict[] = {found[-1], found[0]};
    bool spans_directories = candidates_find_conflict(candidates, true) != nullptr, has_lost_rank = false;
    ARRAY_EACH(candidate, &candidates->all) {
        if (!candidate->is_rank_from_environment)
            continue;
        candidate->rank = get_path_rank(&candidate->part);
        candidate->part.world_size = 0;
        candidate->part.depends_on_all_files = true;
        has_lost_rank |= candidate->rank == ABSENT;
    }
    candidates_sort(candidates);
    if (candidates_find_conflict(candidates, false) != nullptr || (has_lost_rank && spans_directories))
        return error_set(err, ENOTSUP,
                         "%s and %s both hold rank %" PRId64 " at the same time; choose one run with --trace PATH, or "
                         "give the ranks with --rank-pattern",
                         conflict[0].entry->path, conflict[1].entry->path, conflict[0].rank);
    if (has_lost_rank)
        report_warning(&candidates->trace->report,
                       "%s and %s both state rank %" PRId64 ", so the ranks of the environment are not used",
                       conflict[0].entry->path, conflict[1].entry->path, conflict[0].rank);
    return 0;
}

static size_t get_stem_length(const char *name)
{
    return (size_t)(strrchr(name, '.') - name);
}

/* The number that ends a file's name, or ABSENT. */
static int64_t parse_name_number(const struct candidate *candidate)
{
    const char *name = candidate->entry->name;
    size_t end = get_stem_length(name), start = end;
    uint32_t number;
    while (start > 0 && text_is_digit(name[start - 1]))
        start--;
    return candidate->part.scope == SCOPE_FILE && text_parse_u32(name + start, end - start, 10, &number)
               ? (int64_t)number
               : ABSENT;
}

/* Such a number may be a process id, so the numbers count only if they are just the ranks that are missing. */
static void assign_name_numbers(struct candidates *candidates, bool *is_taken)
{
    size_t count = candidates->all.count;
    ARRAY_EACH(candidate, &candidates->all) {
        int64_t rank = candidate->rank != ABSENT ? candidate->rank : parse_name_number(candidate);
        if (rank == ABSENT || (uint64_t)rank >= count || is_taken[rank])
            return;
        is_taken[rank] = true;
    }
    ARRAY_EACH(candidate, &candidates->all)
        candidate->rank = candidate->rank != ABSENT ? candidate->rank : parse_name_number(candidate);
}

static bool has_gpu_work(const struct candidate *candidate)
{
    return candidate->part.process != nullptr && candidate->part.process->has_gpu_work;
}

/* Where any process has a rank or GPU work, those with neither are helpers, and get no rank. */
static void assign_free_numbers(struct candidates *candidates, bool *is_taken)
{
    bool has_workers = false, has_ranks = false;
    ARRAY_EACH(candidate, &candidates->all) {
        has_ranks |= candidate->rank != ABSENT;
        has_workers |= candidate->rank != ABSENT || has_gpu_work(candidate);
        if ((uint64_t)candidate->rank < candidates->all.count)
            is_taken[candidate->rank] = true;
    }
    struct candidate previous = {};
    int64_t rank = ABSENT;
    ARRAY_EACH(candidate, &candidates->all) {
        if (candidate->rank != ABSENT || !(has_workers ? has_gpu_work(candidate) : candidate_has_events(candidate)))
            continue;
        if (rank == ABSENT || !candidates_are_one_process(&previous, candidate))
            for (rank++; is_taken[rank];)
                rank++;
        previous = *candidate;
        candidate->rank = rank;
        candidate->part.depends_on_all_files = true;
    }
    ARRAY_EACH(candidate, &candidates->all)
        candidate->part.world_size = has_ranks ? candidate->part.world_size : (uint32_t)(rank + 1);
}

static int assign_missing_ranks(struct candidates *candidates, struct error *err)
{
    bool *is_taken = calloc(candidates->all.count + 1, sizeof *is_taken);
    if (is_taken == nullptr)
        return error_no_memory(err);
    assign_name_numbers(candidates, is_taken);
    memset(is_taken, 0, candidates->all.count * sizeof *is_taken);
    assign_free_numbers(candidates, is_taken);
    free(is_taken);
    candidates_sort(candidates);
    return 0;
}

/* nullptr when out of memory. */
static const char *make_unnumbered_name(const struct candidate *candidate, struct arena *arena)
{
    const char *name = candidate->entry->name;
    return arena_printf(arena, "%.*s%s%s", (int)get_stem_length(name), name,
                        candidate->part.scope == SCOPE_HELPERS ? "-helpers" : "", EXTENSION);
}

/* A rank depends on the unused counterparts of its files too. */
static int add_rank(struct nsys *nsys, const struct candidates *candidates, size_t first, size_t count,
                    struct ranks *joined, struct error *err)
{
    const struct candidate *parts = &candidates->all.items[first];
    uint32_t *entries = arena_alloc(&joined->arena, 2 * count * sizeof *entries), entry_count = 0;
    bool is_numbered = parts->rank != ABSENT && (first == 0 || parts[-1].rank != parts->rank);
    const char *name = is_numbered ? EXTENSION : make_unnumbered_name(parts, &joined->arena);
    if (entries == nullptr || name == nullptr || !id_map_put(&nsys->part_counts, first, (uint32_t)count))
        return error_no_memory(err);
    for (const struct candidate *candidate = parts; candidate < parts + count; candidate++) {
        const struct nsys_file *file = candidate->part.file;
        if (array_push(&nsys->parts) == nullptr)
            return error_no_memory(err);
        nsys->parts.items[nsys->parts.count - 1] = candidate->part;
        entries[entry_count++] = file->listed->entry;
        if (file->counterpart != ID_MISSING)
            entries[entry_count++] = nsys->files.items[file->counterpart].listed->entry;
    }
    struct rank rank = {.name = name,
                        .blob = parts->entry->blob,
                        .more_entries = entries + 1,
                        .more_count = entry_count - 1,
                        .entry = entries[0],
                        .item = (uint32_t)first,
                        .rank = is_numbered ? (uint32_t)parts->rank : 0,
                        .kind = is_numbered ? RANK_THREAD : RANK_UNKNOWN};
    return ranks_add(joined, &rank, err);
}

int nsys_assign_ranks(struct trace *trace, struct ranks *joined, struct error *err)
{
    struct nsys *nsys = trace->state;
    struct candidates candidates = {.trace = trace};
    int rc = 0;
    nsys->parts.count = 0;
    ARRAY_EACH(file, &nsys->files)
        if (rc == 0 && file->is_used)
            rc = add_file(&candidates, file, err);
    if (rc == 0) {
        candidates_keep_one_run(&candidates);
        rc = resolve_conflicts(&candidates, err);
    }
    rc = rc != 0 ? rc : assign_missing_ranks(&candidates, err);
    const struct candidate *items = candidates.all.items;
    for (size_t first = 0, next = 0; rc == 0 && first < candidates.all.count; first = next) {
        while (next < candidates.all.count && candidates_are_one_process(&items[first], &items[next]))
            next++;
        rc = add_rank(nsys, &candidates, first, next - first, joined, err);
    }
    free(candidates.all.items);
    return rc;
}
