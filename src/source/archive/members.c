#include "source/archive/members.h"

#include "codec/zip.h"

#include <xxhash.h>

/* Small, since there may be millions. */
struct member_file {
    struct source_file front;
    const struct members *members;
    struct blob *blob;
    struct slice stored;
    int64_t modified;
};

struct zipped_file {
    struct member_file file;
    struct stream stream;
    const char *path;
    uint64_t size;
    const struct codec *codec;
};

/* A file that is refused, or that ends in damage because the archive does. */
struct flawed {
    struct blob blob;
    struct blob *good; /* nullptr if it is refused */
    uint64_t size;
    const char *path, *cause;
    struct report *report;
};

static struct blob *blob_of(struct source_file *front)
{
    return CONTAINER_OF(front, struct member_file, front)->blob;
}

static bool identity_of(const struct source_file *front, struct source_identity *identity)
{
    const struct member_file *file = CONTAINER_OF(front, struct member_file, front);
    const struct members *members = file->members;
    double share = (double)file->stored.length / (double)MAX(members->size, 1);
    *identity = (struct source_identity){
        .size = (uint64_t)(share * (double)members->archive.size),
        .modified = file->modified,
        .stamp = XXH3_64bits_withSeed(&file->stored.start, sizeof file->stored.start, members->archive.stamp) | 1};
    return true;
}

static int damage_of(const struct flawed *flawed, struct error *err)
{
    int rc = error_damage(err, flawed->path, flawed->size, "%s", flawed->cause);
    report_unrecorded_damage(flawed->report, err->text);
    return rc;
}

static int flawed_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    const struct flawed *flawed = CONTAINER_OF(blob, struct flawed, blob);
    bool damaged = flawed->good != nullptr && damage_of(flawed, err) != 0;
    *size = (struct blob_size){.good = flawed->size, .damaged = damaged, .flawed = damaged};
    return 0;
}

static int flawed_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    const struct flawed *flawed = CONTAINER_OF(blob, struct flawed, blob);
    if (flawed->good == nullptr)
        return error_set(err, ENOTSUP, "%s: cannot be read, because %s; unpack the archive first", flawed->path,
                         flawed->cause);
    int rc = blob_read(flawed->good, offset, bytes, bytes_within(flawed->size, offset, length), got, err);
    return rc == 0 && *got < length ? damage_of(flawed, err) : rc;
}

static struct blob *add_flaw(struct members *members, struct blob *good, uint64_t size, const char *path,
                             const char *cause)
{
    static const struct blob_type type = {.measure = flawed_measure, .read = flawed_read};
    struct flawed *flawed = cause != nullptr ? arena_alloc(&members->catalog->files, sizeof *flawed) : nullptr;
    if (flawed == nullptr)
        return nullptr;
    *flawed = (struct flawed){{&type}, good, size, path, cause, members->catalog->report};
    return &flawed->blob;
}

static struct zipped_file *zipped_at(struct recipe *recipe, uint32_t item)
{
    return CONTAINER_OF(recipe, struct members, unzipping)->zipped.items[item];
}

static int open_zipped(struct recipe *recipe, uint32_t item, const struct checkpoint *from, struct producer **producer,
                       struct error *err)
{
    struct zipped_file *zipped = zipped_at(recipe, item);
    struct compressed file = {.blob = &zipped->file.stored.blob,
                              .name = zipped->path,
                              .zipped_size = zipped->size,
                              .report = zipped->file.members->catalog->report};
    return codec_open_as(zipped->codec, &file, from, producer, err);
}

static int identify_zipped(struct recipe *recipe, uint32_t item, struct index_key *key, struct error *err)
{
    (void)err;
    const struct zipped_file *zipped = zipped_at(recipe, item);
    struct source_identity identity;
    identity_of(&zipped->file.front, &identity);
    *key = (struct index_key){.name = index_name(INDEX_ZIPPED, zipped->path, 0),
                              .stamp = identity.stamp,
                              .allowance = catalog_allowance(identity.size),
                              .is_private = catalog_is_private(zipped->file.members->catalog, zipped->path)};
    return 0;
}

static uint64_t zipped_size(struct recipe *recipe, uint32_t item)
{
    return zipped_at(recipe, item)->size;
}

static struct blob *unzip(struct members *members, struct zipped_file *zipped, const struct member *member,
                          const char *path)
{
    struct zipped_file **place = array_push(&members->zipped);
    if (place == nullptr)
        return nullptr;
    *place = zipped;
    zipped->path = path;
    zipped->size = member->size;
    zipped->codec = member->kind == MEMBER_STORED ? &codec_zip_stored : &codec_zip_deflated;
    members->unzipping = (struct recipe){.pool = members->catalog->recipe.pool,
                                         .open = open_zipped,
                                         .identify = identify_zipped,
                                         .stated_size = zipped_size};
    stream_init(&zipped->stream, &members->unzipping, (uint32_t)members->zipped.count - 1);
    return &zipped->stream.blob;
}

static struct blob *show_plain(struct members *members, struct slice *stored, const struct member *member,
                               const char *path)
{
    if (member->length > 0 && stored->start + stored->length > members->sound)
        return add_flaw(members, &stored->blob, stored->length, path,
                        "the archive is corrupt, perhaps in this file, whose bytes may be wrong");
    if (stored->length < member->length)
        return add_flaw(members, &stored->blob, stored->length, path, "the archive ends inside this file");
    return &stored->blob;
}

struct source_file *members_make_file(void *context, const struct member *member, const char *path)
{
    static const struct source_file_type plain_type = {.blob = blob_of, .identity_at_hand = identity_of};
    static const struct source_file_type zipped_type = {
        .blob = blob_of, .identity_at_hand = identity_of, .is_zipped = true};
    static const struct source_file_type flawed_type = {
        .blob = blob_of, .identity_at_hand = identity_of, .is_flawed = true};
    struct members *members = context;
    struct arena *arena = &members->catalog->files;
    bool is_zipped = member->kind == MEMBER_STORED || member->kind == MEMBER_DEFLATED;
    struct member_file *file = arena_alloc(arena, is_zipped ? sizeof(struct zipped_file) : sizeof *file);
    if (file == nullptr)
        return nullptr;
    *file = (struct member_file){
        .front = {is_zipped ? &zipped_type : &plain_type}, .members = members, .modified = member->modified};
    members->has_private_file |= members->stream != nullptr && catalog_is_private(members->catalog, path);
    uint64_t length = bytes_within(members->size, member->start, member->length);
    if (members->stream != nullptr)
        stream_slice_init(&file->stored, members->stream, member->start, length);
    else
        slice_init(&file->stored, members->bytes, member->start, length);
    if (is_zipped)
        file->blob = unzip(members, CONTAINER_OF(file, struct zipped_file, file), member, path);
    else if (member->kind == MEMBER_REFUSED)
        file->blob = add_flaw(members, nullptr, member->size, path, arena_printf(arena, "%s", member->text));
    else if ((file->blob = show_plain(members, &file->stored, member, path)) != &file->stored.blob)
        file->front.type = &flawed_type;
    return file->blob != nullptr ? &file->front : nullptr;
}
