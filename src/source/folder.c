#include "source/folder.h"

#include "base/id_map.h"
#include "codec/codec.h"
#include "io/directory.h"
#include "source/listing.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

struct scan {
    struct catalog *catalog;
    const struct folder_scope *scope;
    struct posix_root *root; /* the scope's, kept for as long as the files */
    const char *only_shown;
    const char *folder; /* being listed; "." for the root */
    struct listing *listing;
    struct id_map linked_folders;
};

static char *real_path_of(const struct scan *scan, const char *name)
{
    char path[3 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", scan->scope->real_path, scan->folder, name);
    return realpath(path, nullptr);
}

/* Why the name is left out, or nullptr. `status` and the path `real`, which may be nullptr, are those of a link's
 * target. */
static const char *objection_to(struct scan *scan, const char *real, bool is_link, const struct stat *status)
{
    if (!S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode))
        return "it is neither a regular file nor a folder";
    const char *objection = nullptr, *avoid = scan->scope->avoid;
    if (real != nullptr && avoid != nullptr && path_is_within(real, avoid)) {
        objection = "it leads into the mount point";
    } else if (real != nullptr && is_link && S_ISDIR(status->st_mode)) {
        char *folder = real_path_of(scan, ".");
        uint64_t identity = status->st_ino ^ (uint64_t)status->st_dev << 40;
        if (folder == nullptr || path_is_within(folder, real) ||
            id_map_get(&scan->linked_folders, identity) != ID_MISSING ||
            !id_map_put(&scan->linked_folders, identity, 0))
            objection = "it links to a folder that is shown already";
        free(folder);
    }
    return objection;
}

/* Sets *type to DT_REG or DT_DIR, or to DT_UNKNOWN for what is left out. Sets *identity for DT_DIR. */
static int examine(struct scan *scan, const char *name, unsigned char *type, struct directory_identity *identity,
                   struct error *err)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scan->folder, name);
    const char *shown = strcmp(scan->folder, ".") == 0 ? name : path, *objection;
    int directory = scan->root->handles->directory;
    struct stat status = {.st_mode = DTTOIF((mode_t)*type)};
    bool known = *type != DT_UNKNOWN || fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool is_link = S_ISLNK(status.st_mode);
    if (known && (!is_link || fstatat(directory, path, &status, 0) == 0)) {
        char *real = is_link || S_ISDIR(status.st_mode) ? real_path_of(scan, name) : nullptr;
        const char *canonical = real != nullptr ? real : path;
        *identity = (struct directory_identity){XXH3_64bits(canonical, strlen(canonical)), is_link};
        objection = objection_to(scan, real, is_link, &status);
        free(real);
    } else if (errno == ENOENT || errno == ELOOP || errno == ENOTDIR || errno == EACCES) {
        objection = "it links to nothing that can be read";
    } else {
        return error_system(err, "%s: cannot stat", shown);
    }
    if (objection != nullptr)
        report_warning(scan->catalog->report, "%s: left out, because %s", shown, objection);
    *type = objection != nullptr ? DT_UNKNOWN : (unsigned char)IFTODT(status.st_mode);
    return 0;
}

static bool is_in_scope(struct scan *scan, const char *name)
{
    const struct folder_scope *scope = scan->scope;
    if (strcmp(name, scope->only_file) == 0)
        return true;
    char stem[NAME_MAX + 1];
    snprintf(stem, sizeof stem, "%.*s", (int)(strlen(name) - codec_suffix_length(name, nullptr)), name);
    return strcmp(stem, scan->only_shown) != 0 && scope->needs(scan->only_shown, stem);
}

static int note_name(void *context, const char *name, unsigned char type, struct error *err)
{
    struct scan *scan = context;
    const struct folder_scope *scope = scan->scope;
    bool is_choosy = scope->only_file != nullptr && strcmp(scan->folder, ".") == 0;
    bool takes_file = !is_choosy || is_in_scope(scan, name);
    bool takes_folder = !is_choosy || (scope->needs_folder != nullptr && scope->needs_folder(scan->only_shown, name));
    if (!takes_file && !takes_folder)
        return 0;
    struct directory_identity identity = {};
    int rc = type != DT_REG ? examine(scan, name, &type, &identity, err) : 0;
    if (rc != 0 || type == DT_UNKNOWN || !(type == DT_DIR ? takes_folder : takes_file))
        return rc;
    return listing_add(scan->listing, name, type == DT_DIR ? &identity : nullptr, err);
}

static int list_folder(void *context, const char *path, struct listing *listing, struct error *err)
{
    struct scan *scan = context;
    scan->folder = path;
    scan->listing = listing;
    if (scan->scope->only_file != nullptr && scan->scope->needs == nullptr)
        return note_name(scan, scan->scope->only_file, DT_UNKNOWN, err);
    return directory_each(scan->root->handles->directory, path, note_name, scan, err);
}

static struct source_file *make_file(void *context, const char *path)
{
    const struct scan *scan = context;
    return posix_file_new(scan->root, path);
}

int folder_scan(struct catalog *catalog, const struct folder_scope *scope, struct error *err)
{
    struct scan scan = {.catalog = catalog, .scope = scope, .root = arena_alloc(&catalog->files, sizeof *scan.root)};
    if (scan.root == nullptr || (scope->only_file != nullptr &&
                                 (scan.only_shown = listing_shown_name(&catalog->names, scope->only_file)) == nullptr))
        return error_no_memory(err);
    *scan.root = scope->root;
    scan.root->arena = &catalog->files;
    struct lister lister = {
        .list = list_folder, .make_file = make_file, .context = &scan, .asked_for = scope->only_file};
    int rc = listing_fill(catalog, &lister, err);
    id_map_free(&scan.linked_folders);
    return rc;
}
