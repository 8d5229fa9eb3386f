/* Recognizes a source, and connects its ranks to the importer. */
#include "format/nsys/nsys.h"

#include "format/formats.h"
#include "format/places.h"

/* Mounting must be quick, however many files there are. */
constexpr unsigned MAX_PROBES = 16;

/* The base capacity of the converter's sorters. */
constexpr size_t CONVERTER_MEMORY = 2 * MIB;

/* A damaged or unsupported file counts, so that the views can say what is wrong with it. */
static int probe_file(struct trace *trace, uint32_t entry, bool *is_nsys, struct error *err)
{
    struct index_key key;
    uint64_t saved;
    int rc = catalog_key(&trace->catalog, entry, INDEX_NSYS_PROBE, &key, err);
    if (rc == 0 && result_cache_find_number(trace->results, &key, &saved)) {
        *is_nsys = saved != 0;
        return 0;
    }
    if (rc == 0) {
        struct nsys_reader *reader;
        rc = nsys_open_reader(trace, catalog_entry(&trace->catalog, entry), &reader, err);
        /* Such a file is damage only if it is the source, or beside others that show the format. */
        if (rc == ERROR_DAMAGE && reader->has_only_suffix && trace->only_file == nullptr)
            rc = NSYS_OTHER_FORMAT;
        nsys_close_reader(reader);
    }
    *is_nsys = rc == 0 || rc == ERROR_DAMAGE || rc == ENOTSUP;
    if (rc == 0 || rc == NSYS_OTHER_FORMAT)
        result_cache_add_number(trace->results, &key, *is_nsys);
    if (rc == ENOTSUP && trace->only_file != nullptr)
        return rc;
    /* Before mounting, while the user can still see a warning. */
    if (rc == ENOTSUP && nsys_find_counterpart(&trace->catalog, catalog_entry(&trace->catalog, entry)) == NO_ENTRY)
        report_warning(&trace->report, "%s", err->text);
    return *is_nsys || rc == NSYS_OTHER_FORMAT || error_is_permanent(rc) ? 0 : rc;
}

/* Reports come first, since other programs write databases too. */
static int probe_source(struct trace *trace, bool *is_nsys, struct error *err)
{
    int rc = 0;
    *is_nsys = false;
    for (int pass = 0; pass < 2; pass++) {
        unsigned probe_count = 0;
        CATALOG_EACH(entry, &trace->catalog) {
            const struct entry *file = catalog_entry(&trace->catalog, entry);
            if (rc != 0 || *is_nsys || probe_count == MAX_PROBES)
                break;
            if (nsys_has_known_suffix(file) && nsys_is_report_name(file->name) == (pass == 0)) {
                rc = probe_file(trace, entry, is_nsys, err);
                probe_count++;
            }
        }
    }
    return rc;
}

/* ranks/ has the same files as that of any other directory, so the run's directory is the same too. */
static int find_run(struct trace *trace, struct error *err)
{
    bool is_nsys = false;
    int rc = trace->places->all.count == 0 ? probe_source(trace, &is_nsys, err) : 0;
    return rc != 0 || !is_nsys ? rc : generic_add_run(trace, nsys_has_known_suffix, err);
}

static int claim_file(struct trace *trace, uint32_t entry, bool *claimed, struct error *)
{
    *claimed = nsys_has_known_suffix(catalog_entry(&trace->catalog, entry));
    return 0;
}

static const struct nsys_part *get_parts(const struct trace *trace, const struct rank *rank, uint32_t *count)
{
    const struct nsys *nsys = trace->state;
    *count = id_map_get(&nsys->part_counts, rank->item);
    return &nsys->parts.items[rank->item];
}

static int parse_rank(struct trace *trace, const struct rank *rank, struct importer *importer, struct error *err)
{
    uint32_t count;
    const struct nsys_part *parts = get_parts(trace, rank, &count);
    int rc = 0;
    for (uint32_t index = 0; rc == 0 && index < count; index++)
        rc = nsys_import_part(trace, rank, &parts[index], importer, err);
    return rc;
}

static size_t get_parser_memory(const struct trace *trace, const struct rank *rank)
{
    uint32_t count;
    const struct nsys_part *parts = get_parts(trace, rank, &count);
    size_t memory = 0;
    for (uint32_t index = 0; index < count; index++)
        memory = MAX(memory, nsys_get_reader_memory(catalog_entry(&trace->catalog, parts[index].file->listed->entry)));
    return memory + CONVERTER_MEMORY;
}

static int open_source(struct trace *trace, struct error *err)
{
    bool is_nsys;
    int rc = probe_source(trace, &is_nsys, err);
    if (rc != 0 || !is_nsys)
        return rc != 0 ? rc : FORMAT_DECLINED;
    struct nsys *nsys = trace->state = malloc(sizeof *nsys);
    if (nsys == nullptr)
        return error_no_memory(err);
    *nsys = (struct nsys){.base.generic.claim = claim_file,
                          .base.imports = {&trace->blocks, &trace->symbols, &trace->report, .parse = parse_rank,
                                           .get_parser_memory = get_parser_memory}};
    return generic_start(trace, err);
}

static void close_source(void *state)
{
    struct nsys *nsys = state;
    import_store_free(&nsys->base.imports);
    generic_finish(&nsys->base.generic);
    nsys_free_files(nsys);
    free(nsys->parts.items);
    id_map_free(&nsys->part_counts);
    free(nsys);
}

static int join_ranks(struct trace *trace, struct ranks *joined, struct error *err)
{
    struct nsys *nsys = trace->state;
    int rc = nsys_select_files(trace, err);
    rc = rc != 0 ? rc : nsys_assign_ranks(trace, joined, err);
    return rc != 0 ? rc : import_store_set_rank_count(&nsys->base.imports, nsys->parts.count, err);
}

/* Both file types hold the user's environment, command line and output. */
static const struct framing *get_framing(const char *name)
{
    static const struct framing PRIVATE = {.is_private = true};
    return nsys_is_report_name(name) || nsys_is_export_name(name) ? &PRIVATE : nullptr;
}

static enum file_role get_file_role(const struct trace *, const struct entry *entry)
{
    return nsys_has_known_suffix(entry) ? FILE_OF_RANKS : FILE_UNUSED;
}

const struct format format_nsys = {.name = "nsys",
                                   .title = "Nsight Systems",
                                   .takes_rank_pattern = true,
                                   .assigns_ranks = true,
                                   .framing_of = get_framing,
                                   .find_spread_runs = find_run,
                                   .role_of = get_file_role,
                                   .open = open_source,
                                   .find_ranks = generic_find_ranks,
                                   .join_ranks = join_ranks,
                                   .study_file = nsys_study_file,
                                   .close = close_source,
                                   .events = &IMPORTED_EVENTS};
