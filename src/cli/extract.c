/* --extract. A file gets its name only once it is whole, and one that is there already is only compared. */
#include "cli/cli.h"
#include "io/directory.h"
#include "tree/shard_nodes.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char PARTIAL_SUFFIX[] = ".partial";

struct item {
    uint64_t node;
    const char *path;
    bool is_in_place;
};

struct extraction {
    struct invocation *invocation;
    struct tree *tree;
    struct arena paths;
    ARRAY(struct item) folders;
    ARRAY(struct item) files;
    struct analysis_meter meter; /* weighed only if a view is extracted */
    struct shard_nodes shard;
    bool has_views;
    _Atomic uint64_t copied, finished_files, finished_bytes;
};

static int refuse_to_overwrite(const char *path, struct error *err)
{
    return error_set(err, EEXIST, "%s: already exists, and is never overwritten", path);
}

/* Network filesystems have no RENAME_NOREPLACE, but a new link never replaces anything either. */
static bool give_name(int folder, const char *temporary, const char *name)
{
    return renameat2(folder, temporary, folder, name, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && linkat(folder, temporary, folder, name, 0) == 0);
}

static int compare(struct extraction *extraction, const struct item *file, FILE *existing, struct error *err)
{
    const size_t piece = 256 * KIB;
    char *wanted = malloc(2 * piece);
    if (wanted == nullptr)
        return error_no_memory(err);
    char *found = wanted + piece;
    int rc = 0;
    uint64_t offset = 0;
    for (size_t got = piece; rc == 0 && got == piece && (rc = task_may_wait(err)) == 0; offset += got) {
        rc = tree_read(extraction->tree, file->node, offset, wanted, piece, &got, err);
        task_pause();
        if (rc == 0 && (fread(found, 1, piece, existing) != got || memcmp(wanted, found, got) != 0))
            rc = ferror(existing)
                     ? error_system(err, "cannot read %s", file->path)
                     : error_set(err, EEXIST, "%s: already exists with other contents, and is never overwritten",
                                 file->path);
        extraction->copied += got;
    }
    extraction->finished_bytes += offset;
    free(wanted);
    return rc;
}

/* Size and time would not tell a file of this trace from one of another, or from one that was narrowed otherwise. */
static int accept_if_same(struct extraction *extraction, const struct item *file, struct error *err)
{
    struct stat status;
    if (lstat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
        return refuse_to_overwrite(file->path, err);
    FILE *existing = fopen(file->path, "re");
    if (existing == nullptr)
        return error_system(err, "%s: already exists, and cannot be read", file->path);
    int rc = compare(extraction, file, existing, err);
    fclose(existing);
    return rc;
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

/* How the names of a file's partial copies start. */
static const char *partial_prefix(const struct item *file, char prefix[UNIQUE_NAME_SIZE])
{
    const char *name = basename(file->path);
    snprintf(prefix, UNIQUE_NAME_SIZE, ".tracemount.%016" PRIx64, (uint64_t)XXH3_64bits(name, strlen(name)));
    return prefix;
}

static int write_in(struct extraction *extraction, const struct item *file, int folder, struct error *err)
{
    char prefix[UNIQUE_NAME_SIZE], temporary[UNIQUE_NAME_SIZE];
    int fd = directory_create_unique(folder, partial_prefix(file, prefix), PARTIAL_SUFFIX,
                                     0666 & ~extraction->invocation->mount.umask, temporary);
    if (fd < 0)
        return error_system(err, "cannot create %s", file->path);
    struct tree_stat status;
    int rc = copy_file(extraction->tree, file->node, fd, file->path, &extraction->copied, err);
    if (rc == 0 && tree_stat_at_hand(extraction->tree, file->node, &status)) {
        futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, timespec_of(status.modified)});
        extraction->finished_bytes += status.size.good;
    }
    if (close(fd) != 0 && rc == 0)
        rc = error_system(err, "cannot write to %s", file->path);
    if (rc == 0 && !give_name(folder, temporary, basename(file->path))) {
        rc = error_system(err, "cannot create %s", file->path);
        rc = exists(file->path) ? accept_if_same(extraction, file, err) : rc;
    }
    unlinkat(folder, temporary, 0);
    return rc;
}

static int folder_length(const struct item *file)
{
    return (int)(basename(file->path) - file->path);
}

static int open_folder_of(const struct item *file)
{
    char path[PATH_MAX + 2];
    snprintf(path, sizeof path, "%.*s.", folder_length(file), file->path);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int extract_file(void *context, size_t position, struct error *err)
{
    struct extraction *extraction = context;
    struct item *file = &extraction->files.items[position];
    int folder = open_folder_of(file);
    if (folder < 0)
        return error_system(err, "cannot create %s", file->path);
    int rc = exists(file->path) ? accept_if_same(extraction, file, err) : write_in(extraction, file, folder, err);
    close(folder);
    tree_discard_content(extraction->tree, file->node);
    if (rc == ERROR_DAMAGE)
        say("%s: not extracted, because of damage", file->path);
    file->is_in_place = rc == 0;
    extraction->finished_files++;
    return batch_carry_on(extraction->invocation, extraction->tree, rc, err);
}

struct siblings {
    const struct item *first, *end;
    int folder;
};

static int remove_if_left_over(void *context, const char *name, unsigned char type, struct error *err)
{
    (void)type, (void)err;
    const struct siblings *siblings = context;
    char prefix[UNIQUE_NAME_SIZE];
    if (name[0] != '.' || strstr(name, PARTIAL_SUFFIX) == nullptr)
        return 0;
    for (const struct item *file = siblings->first; file < siblings->end; file++) {
        size_t length = strlen(partial_prefix(file, prefix));
        if (file->is_in_place && strncmp(name, prefix, length) == 0)
            unlinkat(siblings->folder, name, 0);
    }
    return 0;
}

/* A run that was killed leaves partial copies. Once a file is in place, not even a run that goes on needs its own. */
static void remove_leftovers(const struct extraction *extraction)
{
    const struct item *files = extraction->files.items;
    for (size_t first = 0, end = 0; first < extraction->files.count; first = end) {
        int length = folder_length(&files[first]);
        while (end < extraction->files.count && folder_length(&files[end]) == length &&
               memcmp(files[end].path, files[first].path, (size_t)length) == 0)
            end++;
        struct siblings siblings = {files + first, files + end, open_folder_of(&files[first])};
        struct error ignored;
        if (siblings.folder >= 0) {
            (void)directory_each(siblings.folder, ".", remove_if_left_over, &siblings, &ignored);
            close(siblings.folder);
        }
    }
}

static int add_item(struct extraction *extraction, struct item item, struct error *err)
{
    bool is_own;
    int rc = shard_nodes_check(&extraction->shard, item.node, &is_own, err);
    if (rc != 0 || !is_own)
        return rc;
    struct item *place =
        tree_is_folder(extraction->tree, item.node) ? array_push(&extraction->folders) : array_push(&extraction->files);
    if (place == nullptr || item.path == nullptr)
        return error_no_memory(err);
    *place = item;
    return 0;
}

int check_outside_source(const struct tree *tree, const char *path, struct error *err)
{
    char *real = path_resolve(path);
    bool in_source = real != nullptr && path_is_within(real, tree_trace(tree)->real_path);
    free(real);
    return in_source ? error_set(err, EROFS, "%s: lies in the source, which is never written", path) : 0;
}

/* DEST itself may be a link to a folder, since the user named it. A link below it could lead anywhere. */
static int make_or_reuse(const struct extraction *extraction, const char *path, struct error *err)
{
    if (mkdir(path, 0777 & ~extraction->invocation->mount.umask) == 0)
        return 0;
    if (errno != EEXIST)
        return error_system(err, "cannot create %s", path);
    struct stat status;
    bool is_top = path == extraction->folders.items[0].path;
    if (fstatat(AT_FDCWD, path, &status, is_top ? 0 : AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode))
        return refuse_to_overwrite(path, err);
    return check_outside_source(extraction->tree, path, err);
}

static int make_folder(struct extraction *extraction, struct item folder, struct error *err)
{
    int rc = make_or_reuse(extraction, folder.path, err);
    if (rc != 0)
        return rc;
    struct tree_child child;
    for (uint64_t position = 0;
         (rc = tree_child_at(extraction->tree, folder.node, position, &child, err)) == 0 && child.node != 0; position++)
        if ((rc = add_item(extraction,
                           (struct item){.node = child.node,
                                         .path = arena_printf(&extraction->paths, "%s/%s", folder.path, child.name)},
                           err)) != 0)
            return rc;
    return batch_carry_on(extraction->invocation, extraction->tree, rc, err);
}

/* Sizes are not known until the end, so the files to come are taken to be like those so far. */
static struct progress_count count_bytes(void *context)
{
    struct extraction *extraction = context;
    uint64_t finished = extraction->finished_files, done = extraction->copied;
    if (extraction->meter.weight > 0 && finished < extraction->files.count &&
        (done == 0 || analysis_meter_is_moving(&extraction->meter)))
        return analysis_meter_count(&extraction->meter);
    uint64_t expected = finished > 0 ? extraction->finished_bytes / finished * extraction->files.count : 0;
    return (struct progress_count){done, finished == extraction->files.count ? done
                                         : finished > 0                      ? MAX(expected, done)
                                                                             : 0};
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* As with cp, a file goes into a DEST that is a folder. */
static int add_top(struct extraction *extraction, const char *path, const char *destination, struct error *err)
{
    struct item top = {.path = destination};
    int rc = tree_resolve(extraction->tree, path, &top.node, err);
    if (rc != 0)
        return rc;
    batch_check_narrowing(extraction->invocation, extraction->tree, top.node);
    extraction->has_views = tree_can_be_narrowed(extraction->tree, top.node);
    if (!tree_is_folder(extraction->tree, top.node) && is_folder(destination))
        top.path = arena_printf(&extraction->paths, "%s/%s", destination, basename(path));
    rc = top.path != nullptr ? check_outside_source(extraction->tree, top.path, err) : 0;
    return rc != 0 ? rc : add_item(extraction, top, err);
}

static int extract(struct invocation *invocation, struct tree *tree, struct error *err)
{
    struct extraction extraction = {
        .invocation = invocation, .tree = tree, .meter = {.tree = tree}, .shard = {tree, .shard = invocation->shard}};
    int rc = add_top(&extraction, invocation->operands[1], invocation->operands[2], err);
    for (size_t i = 0; rc == 0 && i < extraction.folders.count; i++)
        rc = make_folder(&extraction, extraction.folders.items[i], err);
    if (rc == 0) {
        if (progress_start(invocation, count_bytes, &extraction) && extraction.has_views)
            rc = analysis_meter_weigh(&extraction.meter, err);
        if (rc == 0)
            rc = workers_for_each(tree_trace(tree)->workers, extraction.files.count, 0, extract_file, &extraction, err);
        progress_stop();
        remove_leftovers(&extraction);
    }
    free(extraction.folders.items);
    free(extraction.files.items);
    shard_nodes_free(&extraction.shard);
    arena_free(&extraction.paths);
    return rc;
}

int mode_extract(struct invocation *invocation)
{
    return run_batch(invocation, (struct trace_purpose){0}, extract);
}
