#include "view/parquet_files.h"

#include "view/internal.h"
#include "view/parquet/rows.h"
#include "view/parquet/writer.h"

struct parquet_file {
    struct blob blob;
    struct parquet_files *files;
    struct once looked_up, encoded;
    _Atomic uint64_t size; /* 0 until it is known */
    struct block_list blocks;
    char *damage; /* if set, there is no content */
};

static const struct rank *get_rank(const struct parquet_file *file)
{
    return trace_filter_get_file(&file->files->views->filter, (size_t)(file - file->files->all));
}

static int make_size_key(const struct parquet_file *file, struct index_key *key, struct error *err)
{
    int rc = views_key(file->files->views, "parquet", key, err);
    if (rc != 0)
        return rc;
    key->name = index_name(INDEX_DERIVED, "parquet", (uint64_t)(file - file->files->all));
    key->stamp ^= parquet_writer_get_fingerprint();
    return 0;
}

static int load_size(void *context, struct error *err)
{
    struct parquet_file *file = context;
    struct views *views = file->files->views;
    struct index_key key;
    uint64_t size;
    if (!views_are_saved(views))
        return 0;
    int rc = make_size_key(file, &key, err);
    if (rc == 0 && result_cache_find_number(views->trace->results, &key, &size))
        file->size = size;
    return rc;
}

static int save_size(const struct parquet_file *file, uint64_t size, struct error *err)
{
    struct views *views = file->files->views;
    struct index_key key;
    if (!views_are_saved(views))
        return 0;
    int rc = make_size_key(file, &key, err);
    if (rc == 0)
        result_cache_add_number(views->trace->results, &key, size);
    return rc;
}

static int check_size(struct parquet_file *file, uint64_t size, struct error *err)
{
    uint64_t expected_size = file->size;
    int rc = size != expected_size ? save_size(file, size, err) : 0;
    if (rc == 0 && expected_size != 0 && size != expected_size)
        rc = error_set(err, EIO,
                       "the Parquet file of %s has %" PRIu64 " bytes, but the index had %" PRIu64 "; mount again",
                       get_rank(file)->name, size, expected_size);
    if (rc == 0)
        file->size = size;
    else
        block_list_free(&file->files->views->trace->blocks, &file->blocks);
    return rc;
}

static int run_encoder(struct parquet_file *file, struct block_list *blocks, struct error *err)
{
    struct views *views = file->files->views;
    uint64_t size;
    views->filter.will_read_arguments = true;
    int rc = views_prepare(views, err);
    if (rc != 0 || (rc = parquet_encode_rank(&views->filter, get_rank(file), blocks, &size, err)) != 0)
        return rc;
    file->files->encoded_count++;
    return check_size(file, size, err);
}

static int encode_file(void *context, struct error *err)
{
    struct parquet_file *file = context;
    int rc = run_encoder(file, &file->blocks, err);
    if (rc != ERROR_DAMAGE)
        return rc;
    report_damage(&file->files->views->trace->report, err->text);
    return (file->damage = strdup(err->text)) != nullptr ? 0 : error_no_memory(err);
}

static int prepare_content(struct parquet_file *file, struct error *err)
{
    int rc = once_run(&file->looked_up, load_size, file, err);
    return rc != 0 ? rc : once_run(&file->encoded, encode_file, file, err);
}

static int measure_file(struct blob *blob, struct blob_size *size, struct error *err)
{
    struct parquet_file *file = CONTAINER_OF(blob, struct parquet_file, blob);
    int rc = once_run(&file->looked_up, load_size, file, err);
    if (rc == 0 && file->size == 0)
        rc = prepare_content(file, err);
    if (rc == 0)
        *size = (struct blob_size){.good = file->size, .damaged = file->size == 0};
    return rc;
}

static int read_file(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct parquet_file *file = CONTAINER_OF(blob, struct parquet_file, blob);
    int rc = prepare_content(file, err);
    if (rc != 0 || file->damage != nullptr)
        return rc != 0 ? rc : error_set(err, ERROR_DAMAGE, "%s", file->damage);
    return raw_blocks_read(&file->files->views->trace->blocks, &file->blocks, offset, bytes, length, got, err);
}

static void prefetch_file(struct blob *blob, uint64_t, enum expectation expectation)
{
    struct parquet_file *file = CONTAINER_OF(blob, struct parquet_file, blob);
    struct error ignored;
    if (once_run(&file->looked_up, load_size, file, &ignored) == 0 && (expectation == EXPECT_BYTES || file->size == 0))
        (void)prepare_content(file, &ignored);
}

static int list_files(void *context, struct error *err)
{
    static const struct blob_type blob_type = {.measure = measure_file, .read = read_file, .prepare = prefetch_file};
    struct parquet_files *files = context;
    int rc = trace_filter_select(&files->views->filter, err);
    if (rc != 0)
        return rc;
    size_t count = trace_filter_count_files(&files->views->filter);
    if ((files->all = calloc(count + 1, sizeof *files->all)) == nullptr)
        return error_no_memory(err);
    for (size_t position = 0; position < count; position++)
        files->all[position] = (struct parquet_file){{&blob_type}, .files = files};
    return 0;
}

int parquet_files_list(struct parquet_files *files, struct error *err)
{
    return once_run(&files->listed, list_files, files, err);
}

struct blob *parquet_files_get(struct parquet_files *files, size_t position)
{
    return &files->all[position].blob;
}

int parquet_files_index_size(struct parquet_files *files, size_t position, struct error *err)
{
    struct parquet_file *file = &files->all[position];
    int rc = once_run(&file->looked_up, load_size, file, err);
    return rc != 0 || file->size != 0 ? rc : run_encoder(file, nullptr, err);
}

void parquet_files_discard(struct parquet_files *files, size_t position)
{
    struct parquet_file *file = &files->all[position];
    block_list_free(&files->views->trace->blocks, &file->blocks);
    free(file->damage);
    file->damage = nullptr;
    file->encoded.done = false;
}

void parquet_files_free(struct parquet_files *files)
{
    for (size_t i = 0; files->all != nullptr && i < trace_filter_count_files(&files->views->filter); i++)
        parquet_files_discard(files, i);
    free(files->all);
}
