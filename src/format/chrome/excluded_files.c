#include "format/chrome/excluded_files.h"

static bool has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

const char *get_exclusion_reason(const struct catalog *catalog, const struct entry *file)
{
    const char *directory = catalog_entry(catalog, file->parent)->name;
    if (strcmp(directory, "capture_traces") == 0 || has_prefix(directory, "graph_capture_") ||
        has_prefix(file->name, "graph_capture_"))
        return "a trace of graph capture";
    if (has_prefix(file->name, "merged") && strspn(file->name + strlen("merged"), "-_.") > 0)
        return "a merged copy of other traces";
    return nullptr;
}
