#include "format/choice.h"

#include "base/path.h"
#include "format/formats.h"

#include <stdio.h>

/* By its name as it is stored, or as it is shown. */
static uint32_t find_child(const struct catalog *catalog, uint32_t folder, const char *name)
{
    CATALOG_EACH_IN(number, catalog, folder)
        if (strcmp(basename(catalog_entry(catalog, number)->path), name) == 0)
            return number;
    uint32_t number = catalog_find(catalog, folder, name);
    return number != NO_ENTRY && !catalog_entry(catalog, number)->is_clutter ? number : NO_ENTRY;
}

static const struct format *format_with_companions(const char *name)
{
    for (size_t i = 0; formats[i] != nullptr; i++)
        if (formats[i]->has_companions != nullptr && formats[i]->has_companions(name))
            return formats[i];
    return nullptr;
}

static bool has_events(const struct catalog *catalog, uint32_t folder, const char *run)
{
    const struct format *format = format_with_companions(run);
    if (format == nullptr || format->holds_events_of == nullptr)
        return false;
    CATALOG_EACH_IN(number, catalog, folder)
        if (format->holds_events_of(run, catalog_entry(catalog, number)->name))
            return true;
    return false;
}

static bool belongs_to_run(const void *run, const struct entry *entry)
{
    if (strcmp(entry->name, run) == 0)
        return true;
    const struct format *format = format_with_companions(run);
    if (format == nullptr)
        return false;
    return entry->blob != nullptr
               ? format->is_companion(run, entry->name)
               : format->is_companion_folder != nullptr && format->is_companion_folder(run, entry->name);
}

/* One that is too long stays so. False at the path's end. */
static bool copy_next_name(const char **path, char copy[NAME_MAX + 2])
{
    struct path_name name;
    bool found = path_next_name(path, &name);
    snprintf(copy, NAME_MAX + 2, "%.*s", (int)name.length, name.start);
    return found;
}

enum choice_kind choice_apply(struct trace *trace, const char *path)
{
    struct catalog *catalog = &trace->catalog;
    char name[NAME_MAX + 2], further[NAME_MAX + 2];
    uint32_t folder = CATALOG_ROOT, number = CATALOG_ROOT;
    while (copy_next_name(&path, name) && (number = find_child(catalog, folder, name)) != NO_ENTRY &&
           catalog_entry(catalog, number)->blob == nullptr)
        folder = number;
    struct entry *entry = number != NO_ENTRY ? catalog_entry(catalog, number) : nullptr;
    if (trace->only_file != nullptr && number != CATALOG_ROOT && entry != trace->only_file)
        return CHOICE_MISSING;
    if (name[0] == '\0') {
        catalog_set_home(catalog, folder, nullptr, nullptr);
        return CHOICE_FOLDER;
    }
    if (copy_next_name(&path, further) || (number == NO_ENTRY && !has_events(catalog, folder, name)))
        return CHOICE_MISSING;
    trace->only_file = entry;
    catalog_set_home(catalog, folder, belongs_to_run, entry != nullptr ? entry->name : name);
    return CHOICE_RUN;
}
