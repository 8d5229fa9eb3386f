#include "format/trace.h"

#include "codec/codec.h"
#include "format/formats.h"
#include "format/opening.h"
#include "format/run_name.h"
#include "io/directory.h"
#include "source/folder.h"
#include "source/salvage.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_DEFAULT_THREADS = 16
};
static const uint64_t DEFAULT_MEMORY = 256 * MIB, LEAST_MEMORY = MIB, DEFAULT_CACHE_LIMIT = 1024 * MIB;
static const int64_t STOP_PATIENCE = 2 * SECOND;

static struct tracemount_options with_defaults(struct tracemount_options options)
{
    cpu_set_t cpus;
    if (options.threads == 0)
        options.threads = sched_getaffinity(0, sizeof cpus, &cpus) == 0
                              ? (unsigned)MIN(CPU_COUNT(&cpus), MOST_DEFAULT_THREADS)
                              : MOST_DEFAULT_THREADS;
    options.memory = options.memory > 0 ? clamp(options.memory, LEAST_MEMORY, SIZE_MAX / 32) : DEFAULT_MEMORY;
    options.cache_limit = options.cache_limit > 0 ? options.cache_limit : DEFAULT_CACHE_LIMIT;
    return options;
}

/* An index would vouch for bytes that may have rotted since, and narrowing would leave records unread. */
static struct tracemount_options for_verifying(struct tracemount_options options)
{
    options.no_cache = true;
    options.ranks = nullptr;
    options.salvage = options.has_from = options.has_to = false;
    return options;
}

static void warn_of_cache(struct trace *trace, const struct error *err)
{
    if (!atomic_exchange(&trace->warned_of_cache, true))
        report_warning(&trace->report, "%s (try --cache-dir or --no-cache)", err->text);
}

size_t trace_disk_file_count(const struct trace *trace)
{
    return trace->archive != nullptr ? 1 : trace->catalog.entries.count;
}

struct source_file *trace_disk_file(const struct trace *trace, size_t position, const char **path)
{
    *path = trace->archive != nullptr ? basename(trace->real_path) : trace->catalog.entries.items[position].path;
    return trace->archive != nullptr ? packed_source_file(trace->archive) : trace->catalog.entries.items[position].file;
}

static const char *path_at(void *context, size_t position)
{
    const struct trace *trace = context;
    size_t count = trace->catalog.entries.count;
    return position < count                                 ? trace->catalog.entries.items[position].path
           : position == count && trace->archive != nullptr ? basename(trace->real_path)
                                                            : nullptr;
}

static int open_index(struct trace *trace, struct error *err)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char standard[PATH_MAX];
    if (base != nullptr && base[0] == '/')
        snprintf(standard, sizeof standard, "%s/tracemount", base);
    else if (home != nullptr && home[0] != '\0')
        snprintf(standard, sizeof standard, "%s/.cache/tracemount", home);
    else if (trace->options.cache_dir == nullptr)
        return error_set(err, ENOENT, "cannot keep an index: neither XDG_CACHE_HOME nor HOME is set");
    struct index_options options = {.directory =
                                        trace->options.cache_dir != nullptr ? trace->options.cache_dir : standard,
                                    .trace = trace->real_path,
                                    .shard = trace->shard,
                                    .size_limit = trace->options.cache_limit,
                                    .path_at = path_at,
                                    .context = trace};
    char *real = path_resolve(options.directory);
    bool in_source = real != nullptr && path_is_within(real, trace->real_path);
    free(real);
    if (in_source)
        return error_set(err, EROFS, "cannot keep an index in %s: the source is never written", options.directory);
    return index_open(&options, &trace->index, err);
}

static int get_source_stamp(void *trace, uint64_t *hash, struct error *err)
{
    struct stamp stamp = {0};
    int rc = trace_stamp(trace, &stamp, err);
    *hash = stamp.hash;
    return rc;
}

static int start_machinery(struct trace *trace, const struct trace_purpose *purpose, struct error *err)
{
    const struct tracemount_options *options = &trace->options;
    int rc = options->no_cache ? 0 : open_index(trace, err);
    if (rc != 0 && purpose->indexing)
        return rc;
    if (rc != 0)
        warn_of_cache(trace, err);
    if ((rc = spill_new(options->spill_dir, trace->real_path, &trace->report, &trace->spill, err)) != 0)
        return rc;
    trace->workers = workers_new(options->threads, options->memory, &trace->handles);
    trace->pool =
        stream_pool_new(&(struct stream_pool_options){.memory = options->memory,
                                                      .workers = trace->workers,
                                                      .report = &trace->report,
                                                      .spill = trace->spill,
                                                      .index = trace->index,
                                                      .decode_for_sizes = purpose->indexing || options->salvage,
                                                      .may_spill_scans = purpose->mount_point != nullptr,
                                                      .check_index = purpose->indexing});
    trace->catalog = (struct catalog){.recipe = {.pool = trace->pool},
                                      .framing_of = formats_framing_of,
                                      .report = &trace->report,
                                      .window_limit = MAX(options->memory / 2, 32 * MIB)};
    if (trace->workers == nullptr || trace->pool == nullptr)
        return error_no_memory(err);
    trace->blocks = (struct block_store){trace->spill, stream_pool_budget(trace->pool)};
    struct result_cache_options cache = {trace->index, &trace->blocks, &trace->report, get_source_stamp, trace};
    return trace->index == nullptr || (trace->results = result_cache_new(&cache)) != nullptr ? 0 : error_no_memory(err);
}

static void find_companion_rule(struct folder_scope *scope)
{
    char shown[NAME_MAX + 1];
    const char *file = scope->only_file;
    snprintf(shown, sizeof shown, "%.*s", (int)(strlen(file) - codec_suffix_length(file, nullptr)), file);
    for (size_t i = 0; formats[i] != nullptr; i++)
        if (formats[i]->has_companions != nullptr && formats[i]->has_companions(shown)) {
            scope->needs = formats[i]->is_companion;
            scope->needs_folder = formats[i]->is_companion_folder;
        }
}

static int find_only_file(struct trace *trace, const char *name, struct error *err)
{
    struct catalog *catalog = &trace->catalog;
    CATALOG_EACH_IN_ROOT(number, catalog) {
        struct entry *entry = &catalog->entries.items[number];
        if (strcmp(entry->path, name) != 0)
            continue;
        trace->only_file = entry;
        uint8_t start[16];
        size_t got;
        int rc = blob_peek(source_file_blob(entry->file), start, sizeof start, &got, err);
        if (rc == 0 && got == 0)
            return error_set(err, ENODATA, "%s: the file is empty", name);
        if (rc == 0 && !entry->compressed && codec_recognises(start, got))
            rc = catalog_decompress(catalog, number, err);
        return rc;
    }
    return catalog->entries.count > 1 && run_name_is_valid(name)
               ? 0
               : error_set(err, ENOENT, "%s: cannot be read as a file", name);
}

/* `folder` is the real path of the source, or of the folder that holds `only_file`. */
static int read_catalog(struct trace *trace, const char *folder, const char *only_file,
                        const struct trace_purpose *purpose, struct error *err)
{
    if (purpose->mount_point != nullptr && path_is_within(folder, purpose->mount_point))
        return error_set(err, EINVAL, "the mount point %s would hide the source; choose another", purpose->mount_point);
    int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return error_system(err, "%s", folder);
    handles_init(&trace->handles, directory, trace->options.max_open);
    int rc = start_machinery(trace, purpose, err);
    struct folder_scope scope = {.root = {.handles = &trace->handles, .results = trace->results},
                                 .real_path = folder,
                                 .avoid = purpose->mount_point,
                                 .only_file = only_file};
    if (rc == 0 && only_file != nullptr)
        rc = packed_source_open(&trace->catalog, scope.root, basename(trace->real_path), purpose->watcher,
                                &trace->archive, err);
    if (rc == 0)
        trace->input_listed = stream_pool_counters(trace->pool).input_passed;
    if (rc != 0 || trace->archive != nullptr)
        return rc;
    if (only_file != nullptr)
        find_companion_rule(&scope);
    if ((rc = folder_scan(&trace->catalog, &scope, err)) != 0)
        return rc;
    if (only_file != nullptr)
        return find_only_file(trace, only_file, err);
    return catalog_has_files(&trace->catalog)
               ? 0
               : error_set(err, ENODATA, "%s: the directory is empty: it holds no files", folder);
}

static int open_source(struct trace *trace, const char *source, const struct trace_purpose *purpose, struct error *err)
{
    struct stat status;
    if (run_name_stat(source, &status) != 0)
        return error_system(err, "%s", source);
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return error_set(err, EINVAL, "%s: neither a regular file nor a directory", source);
    trace->modified = nanoseconds_of(status.st_mtim);
    trace->is_directory = S_ISDIR(status.st_mode);
    if (trace->is_directory) {
        if ((trace->real_path = realpath(source, nullptr)) == nullptr)
            return error_system(err, "%s", source);
        return read_catalog(trace, trace->real_path, nullptr, purpose, err);
    }
    /* A link to a file has its companions beside the link. */
    const char *name = basename(source);
    char path[PATH_MAX + 2];
    snprintf(path, sizeof path, "%.*s.", (int)(name - source), source);
    char *folder = realpath(path, nullptr);
    if (folder == nullptr)
        return error_system(err, "%s", source);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    trace->real_path = strdup(path);
    int rc = trace->real_path != nullptr ? read_catalog(trace, folder, name, purpose, err) : error_no_memory(err);
    free(folder);
    return rc;
}

/* The stream that met the damage may have reported it already, so it goes the same way, and is told once. */
static void report_refusal(struct trace *trace, const char *source, const struct error *err)
{
    report_damage(&trace->report, err->text);
    if (trace->options.salvage)
        report_warning(&trace->report, "%s: too damaged to be salvaged", source);
}

static int compile_name_patterns(struct trace *trace, struct error *err)
{
    const char *communication = trace->communication_pattern, *step = trace->step_pattern;
    if (communication != nullptr && !symbols_set_communication_pattern(&trace->symbols, communication))
        return error_set(err, EINVAL, "--comm-pattern '%s' is no extended regular expression", communication);
    if (step != nullptr && !symbols_set_step_pattern(&trace->symbols, step))
        return error_set(err, EINVAL, "--step-pattern '%s' is no extended regular expression", step);
    return 0;
}

int trace_open(const char *source, const struct tracemount_options *options, const struct trace_purpose *purpose,
               struct trace **opened, struct error *err)
{
    struct trace *trace = calloc(1, sizeof *trace);
    if (trace == nullptr)
        return error_no_memory(err);
    trace->options = with_defaults(purpose->verifying ? for_verifying(*options) : *options);
    trace->shard = purpose->shard;
    trace->choice = purpose->choice;
    trace->communication_pattern = purpose->communication_pattern;
    trace->step_pattern = purpose->step_pattern;
    trace->steps = purpose->verifying ? (struct step_range){} : purpose->steps;
    trace->aligns_clocks = purpose->aligns_clocks;
    trace->is_verifying = purpose->verifying;
    symbols_init(&trace->symbols);
    report_init(&trace->report, options->log, options->log_context);
    trace->report.defers_damage = !options->salvage; /* until it is known whether the hint applies */
    int rc = compile_name_patterns(trace, err);
    if (rc == 0)
        rc = open_source(trace, source, purpose, err);
    bool has_listed_archive = rc == 0 && trace->archive != nullptr;
    if (rc == 0 && trace->options.salvage)
        rc = salvage_catalog(&trace->catalog, err);
    if (rc == 0)
        rc = trace_open_format(trace, err);
    if (rc == 0 && options->rank_pattern != nullptr && !trace->format->takes_rank_pattern)
        report_warning(&trace->report, "--rank-pattern has no effect on this source, whose format (%s) gives its ranks",
                       trace->format->name);
    if (rc == ERROR_DAMAGE)
        report_refusal(trace, source, err);
    bool suggests_salvage = !options->salvage && (rc == ERROR_DAMAGE ? trace_retry_with_salvage(trace)
                                                                     : rc == 0 && !trace->is_unsalvageable);
    report_release_damage(&trace->report, suggests_salvage ? SALVAGE_HINT : nullptr);
    struct error ignored;
    if (rc != 0 && has_listed_archive)
        (void)trace_save(trace, &ignored); /* so that the next try, with other options, needs no pass */
    if (rc == 0)
        *opened = trace;
    else if (trace_stop(trace))
        trace_free(trace);
    return rc;
}

bool trace_stop(struct trace *trace)
{
    return trace->workers == nullptr || workers_stop(trace->workers, STOP_PATIENCE);
}

int trace_save(struct trace *trace, struct error *err)
{
    int rc = stream_pool_save(trace->pool, err);
    if (rc != 0)
        warn_of_cache(trace, err);
    return rc;
}

void trace_close_streams(struct trace *trace)
{
    workers_free(trace->workers);
    stream_pool_free(trace->pool);
    trace->workers = nullptr;
    trace->pool = nullptr;
    trace->blocks.budget = nullptr;
}

void trace_free(struct trace *trace)
{
    trace_close_streams(trace);
    trace_close_format(trace);
    ranks_free(&trace->ranks);
    ranks_free(&trace->joined);
    free(trace->stamps.ranks_in_file);
    symbols_free(&trace->symbols);
    if (trace->handles.limit > 0)
        handles_free(&trace->handles);
    packed_source_free(trace->archive);
    catalog_free(&trace->catalog);
    index_close(trace->index);
    result_cache_free(trace->results);
    spill_free(trace->spill);
    report_free(&trace->report);
    free(trace->real_path);
    free(trace);
}

static int find_ranks(void *context, struct error *err)
{
    struct trace *trace = context;
    int rc = trace->holds_several_runs ? 0 : trace->format->find_ranks(trace, &trace->ranks, err);
    if (rc == 0)
        rc = ranks_finish(&trace->ranks, err);
    if (rc == ERROR_DAMAGE)
        report_damage(&trace->report, err->text);
    if (rc != 0)
        ranks_free(&trace->ranks);
    return rc;
}

int trace_find_ranks(struct trace *trace, struct error *err)
{
    return result_compute(&trace->ranks_found, &trace->report, find_ranks, trace, err);
}

static int join_ranks(void *context, struct error *err)
{
    struct trace *trace = context;
    int rc = trace->format->join_ranks(trace, &trace->joined, err);
    if (rc != 0 || (rc = ranks_finish(&trace->joined, err)) != 0)
        ranks_free(&trace->joined);
    else if (!trace->format->assigns_ranks)
        trace->shares_ranks = ranks_merge_if_equal(&trace->ranks, &trace->joined);
    return rc;
}

int trace_find_recorded_ranks(struct trace *trace, struct error *err)
{
    int rc = trace_find_ranks(trace, err);
    return rc != 0 || trace->format->join_ranks == nullptr
               ? rc
               : result_compute(&trace->ranks_joined, &trace->report, join_ranks, trace, err);
}
