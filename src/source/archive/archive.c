#include "source/archive/archive.h"

#include "base/text.h"
#include "codec/zip.h"
#include "source/archive/headers.h"
#include "source/archive/members.h"
#include "source/archive/names.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    START_LENGTH = 512,
    TAR_MAGIC_AT = 257
};

struct packed_source {
    const char *name;
    struct source_file *file;
    struct recipe decoding; /* its own, since the streams of its members read from this one */
    struct stream stream;
    struct members members;
    bool is_damaged;
};

static int open_decoder(struct recipe *recipe, uint32_t item, const struct checkpoint *from, struct producer **producer,
                        struct error *err)
{
    (void)item;
    const struct packed_source *archive = CONTAINER_OF(recipe, struct packed_source, decoding);
    const struct catalog *catalog = archive->members.catalog;
    struct compressed file = {.blob = source_file_blob(archive->file),
                              .name = archive->name,
                              .window_limit = catalog->window_limit,
                              .report = catalog->report};
    return codec_open(&file, from, producer, err);
}

static int identify_stream(struct recipe *recipe, uint32_t item, struct index_key *key, struct error *err)
{
    (void)item, (void)err;
    const struct members *members = &CONTAINER_OF(recipe, struct packed_source, decoding)->members;
    const struct source_identity *identity = &members->archive;
    *key = (struct index_key){.name = index_name(INDEX_DERIVED, "archive", 0),
                              .stamp = identity->stamp,
                              .allowance = catalog_allowance(identity->size),
                              .is_private = members->has_private_file};
    return 0;
}

static enum packing format_by_content(const uint8_t start[START_LENGTH])
{
    static const char POSIX[] = "ustar", GNU[] = "ustar  ";
    if (memcmp(start + TAR_MAGIC_AT, POSIX, sizeof POSIX) == 0 || memcmp(start + TAR_MAGIC_AT, GNU, sizeof GNU) == 0)
        return PACKING_TAR;
    return memcmp(start, ZIP_MAGIC, strlen(ZIP_MAGIC)) == 0 ? PACKING_ZIP : PACKING_NONE;
}

/* For a tar with no magic, and so that an archive whose start is damaged is called that. */
static enum packing format_by_name(const char *name)
{
    static const char *const TAR_SUFFIXES[] = {".tar", ".tgz", ".taz", ".tbz", ".tbz2", ".txz", ".tzst"};
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s", (int)(strlen(name) - codec_suffix_length(name, nullptr)), name);
    for (size_t i = 0; i < COUNT_OF(TAR_SUFFIXES); i++)
        if (text_ends_with(stem, TAR_SUFFIXES[i]))
            return PACKING_TAR;
    return text_ends_with(stem, ".zip") ? PACKING_ZIP : PACKING_NONE;
}

/* With no stream, which would save and report what it met in a file that may be no archive. */
static int decode_start(struct packed_source *archive, uint8_t start[START_LENGTH], struct error *err)
{
    struct producer *producer = nullptr;
    struct buffer out = {0};
    int rc = open_decoder(&archive->decoding, 0, nullptr, &producer, err);
    while (rc == 0 && !producer->ended && !out.failed && out.length < START_LENGTH)
        rc = producer->type->produce(producer, &out, START_LENGTH - out.length, err);
    if (producer != nullptr)
        producer->type->close(producer);
    memset(start, 0, START_LENGTH);
    if (out.length > 0)
        memcpy(start, out.data, MIN(out.length, START_LENGTH));
    rc = out.failed ? error_no_memory(err) : rc;
    buffer_free(&out);
    return rc == ERROR_DAMAGE || error_is_permanent(rc) ? 0 : rc;
}

static int recognise(struct packed_source *archive, enum packing *format, struct member_table *table, struct error *err)
{
    uint8_t start[START_LENGTH];
    size_t got;
    int rc = blob_peek(source_file_blob(archive->file), start, sizeof start, &got, err);
    if (rc != 0 || got == 0)
        return rc;
    table->checks_frames = codec_checks_frames(start, got);
    table->is_compressed = format_by_content(start) == PACKING_NONE && codec_recognises(start, got);
    if (table->is_compressed && (rc = decode_start(archive, start, err)) != 0)
        return rc;
    *format = format_by_content(start);
    *format = *format != PACKING_NONE ? *format : format_by_name(archive->name);
    return 0;
}

static void choose_bytes(struct packed_source *archive, bool is_compressed)
{
    archive->members.stream = is_compressed ? &archive->stream : nullptr;
    archive->members.bytes = is_compressed ? &archive->stream.blob : source_file_blob(archive->file);
}

static int read_table(struct packed_source *archive, enum packing format, struct listing_watcher watcher,
                      struct member_table *table, struct error *err)
{
    const struct members *members = &archive->members;
    bool is_watched = table->is_compressed && watcher.begin != nullptr;
    if (is_watched)
        watcher.begin(watcher.context, archive->decoding.pool, members->archive.size);
    int rc = headers_read(format, archive->name, members->bytes, members->stream, table, err);
    if (is_watched)
        watcher.end();
    return rc;
}

static int show_members(struct packed_source *archive, const struct member_table *table, struct error *err)
{
    struct members *members = &archive->members;
    members->size = table->size;
    members->sound = table->sound;
    int rc = names_fill_catalog(members->catalog, archive->name, table,
                                (struct member_maker){members_make_file, members}, err);
    if (rc == 0 && !catalog_has_files(members->catalog))
        return table->damage != nullptr
                   ? error_set(err, ERROR_DAMAGE, "%s", table->damage)
                   : error_set(err, ENODATA, "%s: the archive is empty: it holds no files", archive->name);
    if ((archive->is_damaged = table->damage != nullptr))
        report_damage(members->catalog->report, table->damage);
    return rc;
}

static int list(struct packed_source *archive, struct result_cache *results, struct listing_watcher watcher,
                bool *is_archive, struct error *err)
{
    struct member_table table = {0};
    enum packing format = PACKING_NONE;
    uint64_t stamp = archive->members.archive.stamp;
    bool recalled = member_table_recall(&table, results, stamp);
    int rc = recalled ? 0 : recognise(archive, &format, &table, err);
    if (!(*is_archive = recalled || format != PACKING_NONE))
        return rc;
    choose_bytes(archive, table.is_compressed);
    if (!recalled && (rc = read_table(archive, format, watcher, &table, err)) == 0)
        member_table_keep(&table, results, stamp);
    rc = rc != 0 ? rc : show_members(archive, &table, err);
    member_table_free(&table);
    return rc;
}

int packed_source_open(struct catalog *catalog, struct posix_root root, const char *name,
                       struct listing_watcher watcher, struct packed_source **opened, struct error *err)
{
    struct packed_source *archive = arena_alloc(&catalog->files, sizeof *archive);
    struct posix_root *kept_root = arena_alloc(&catalog->files, sizeof *kept_root);
    if (archive == nullptr || kept_root == nullptr)
        return error_no_memory(err);
    *kept_root = root;
    kept_root->arena = &catalog->files;
    *archive = (struct packed_source){
        .name = name,
        .file = posix_file_new(kept_root, name),
        .decoding = {.pool = catalog->recipe.pool, .open = open_decoder, .identify = identify_stream},
        .members = {.catalog = catalog}};
    if (archive->file == nullptr)
        return error_no_memory(err);
    stream_init(&archive->stream, &archive->decoding, 0);
    bool is_archive = false;
    int rc = source_file_identify(archive->file, &archive->members.archive, err);
    if (rc == 0)
        rc = list(archive, root.results, watcher, &is_archive, err);
    *opened = is_archive ? archive : nullptr;
    return rc == ENOENT && !is_archive ? 0 : rc; /* it may be the name of a run, rather than of a file */
}

void packed_source_free(struct packed_source *archive)
{
    if (archive != nullptr)
        free(archive->members.zipped.items);
}

struct source_file *packed_source_file(const struct packed_source *archive)
{
    return archive->file;
}

bool packed_source_is_damaged(const struct packed_source *archive)
{
    return archive->is_damaged;
}
