#include "source/missing.h"

struct missing {
    struct blob blob;
    const char *message;
};

static int missing_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    (void)blob, (void)err;
    *size = (struct blob_size){.damaged = true};
    return 0;
}

static int missing_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    (void)offset, (void)bytes, (void)length;
    *got = 0;
    return error_set(err, ERROR_DAMAGE, "%s", CONTAINER_OF(blob, struct missing, blob)->message);
}

struct blob *missing_file_new(struct arena *arena, struct report *report, const char *name, const char *cause)
{
    static const struct blob_type type = {.measure = missing_measure, .read = missing_read};
    struct error damage;
    error_damage(&damage, name, 0, "%s", cause);
    report_damage(report, damage.text);
    struct missing *missing = arena_alloc(arena, sizeof *missing);
    if (missing == nullptr || (missing->message = arena_copy(arena, damage.text, strlen(damage.text))) == nullptr)
        return nullptr;
    missing->blob.type = &type;
    return &missing->blob;
}

struct blob *missing_file_at_home(struct arena *arena, const struct catalog *catalog, const char *name,
                                  const char *cause)
{
    const char *path = catalog_path_at_home(catalog, arena, name);
    return path != nullptr ? missing_file_new(arena, catalog->report, path, cause) : nullptr;
}
