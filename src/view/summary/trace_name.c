#include "view/summary/trace_name.h"

#include "base/text.h"

#include <stdio.h>
#include <strings.h>

/* Such a file stands for its directory, and its name is often the same in every run. */
static bool is_anchor_file(const char *name)
{
    static const char *const SUFFIXES[] = {".otf", ".otf2", ".db", ".xml"};
    const char *suffix = strrchr(name, '.');
    for (size_t i = 0; suffix != nullptr && i < COUNT_OF(SUFFIXES); i++)
        if (strcasecmp(suffix, SUFFIXES[i]) == 0)
            return true;
    return false;
}

static struct trace_name copy_last_component(const char *path, size_t length)
{
    struct trace_name name = {0};
    const char *slash = memrchr(path, '/', length), *start = slash != nullptr ? slash + 1 : path;
    snprintf(name.text, sizeof name.text, "%.*s", (int)(path + length - start), start);
    return name;
}

struct trace_name get_trace_name(const struct trace *trace)
{
    static const char *const ARCHIVE_SUFFIXES[] = {".gz", ".zst", ".xz", ".bz2", ".lz4", ".tar", ".tgz", ".zip"};
    const struct entry *entry = trace->only_file;
    if (entry == nullptr || is_anchor_file(entry->name))
        entry = trace->catalog.home != CATALOG_ROOT ? catalog_entry(&trace->catalog, trace->catalog.home) : nullptr;
    if (entry != nullptr)
        return copy_last_component(entry->name, strlen(entry->name));
    const char *path = trace->real_path, *slash = strrchr(path, '/');
    bool is_file = trace->archive == nullptr && !trace->is_directory && slash != nullptr;
    struct trace_name name = copy_last_component(path, is_file ? (size_t)(slash - path) : strlen(path));
    for (size_t i = 0; trace->archive != nullptr && i < COUNT_OF(ARCHIVE_SUFFIXES); i++)
        if (text_ends_with(name.text, ARCHIVE_SUFFIXES[i]))
            name.text[strlen(name.text) - strlen(ARCHIVE_SUFFIXES[i])] = '\0';
    return name;
}
