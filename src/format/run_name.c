#include "format/run_name.h"

#include "codec/codec.h"
#include "format/formats.h"
#include "io/directory.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct search {
    const struct format *format;
    const char *run, *folder;
    struct stat *status;
    bool found;
};

static const struct format *format_of(const char *name)
{
    for (size_t i = 0; formats[i] != nullptr; i++)
        if (formats[i]->holds_events_of != nullptr && formats[i]->has_companions(name))
            return formats[i];
    return nullptr;
}

bool run_name_is_valid(const char *name)
{
    return format_of(name) != nullptr;
}

static int consider(void *context, const char *name, unsigned char type, struct error *err)
{
    struct search *search = context;
    char stem[NAME_MAX + 1], path[2 * PATH_MAX];
    (void)type, (void)err;
    snprintf(stem, sizeof stem, "%.*s", (int)(strlen(name) - codec_suffix_length(name, nullptr)), name);
    if (!search->found && search->format->holds_events_of(search->run, stem)) {
        snprintf(path, sizeof path, "%s/%s", search->folder, name);
        search->found = stat(path, search->status) == 0 && S_ISREG(search->status->st_mode);
    }
    return 0;
}

int run_name_stat(const char *source, struct stat *status)
{
    if (stat(source, status) == 0)
        return eaccess(source, S_ISDIR(status->st_mode) ? R_OK | X_OK : R_OK);
    if (errno != ENOENT)
        return -1;
    char folder[PATH_MAX + 2];
    const char *run = basename(source);
    snprintf(folder, sizeof folder, "%.*s.", (int)(run - source), source);
    struct search search = {.format = format_of(run), .run = run, .folder = folder, .status = status};
    struct error ignored;
    if (search.format != nullptr)
        (void)!directory_each(AT_FDCWD, folder, consider, &search, &ignored);
    errno = ENOENT;
    return search.found ? 0 : -1;
}
