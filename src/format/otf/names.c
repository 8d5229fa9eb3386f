#include "format/otf/names.h"

#include "base/text.h"

#include <stdio.h>

enum {
    WRITER_SEGMENT = 10240
};
static const char MASTER_SUFFIX[] = ".otf";

struct otf_name otf_parse_name(const char *name)
{
    static const char *const suffixes[] = {[OTF_EVENTS] = ".events",
                                           [OTF_DEFINITIONS] = ".def",
                                           [OTF_MARKERS] = ".marker",
                                           [OTF_SNAPSHOTS] = ".snaps",
                                           [OTF_STATISTICS] = ".stats"};
    const char *end = strrchr(name, '.'), *dot = end != nullptr ? memrchr(name, '.', (size_t)(end - name)) : nullptr;
    uint32_t stream;
    if (dot != nullptr && text_parse_u32(dot + 1, (size_t)(end - dot - 1), 16, &stream))
        for (enum otf_file_kind kind = OTF_EVENTS; kind < COUNT_OF(suffixes); kind++)
            if (text_ends_with(end, suffixes[kind]))
                return (struct otf_name){.kind = kind, .stub_length = (size_t)(dot - name), .stream = stream};
    return (struct otf_name){.kind = OTF_OTHER};
}

/* A stream's readers need at least a time and a process. */
static bool lacks_a_process(const char *bytes, size_t length)
{
    return memchr(bytes, '*', length) == nullptr;
}

const struct framing *otf_framing(const char *name)
{
    static const struct framing stream = {.lines = {.is_text = true}, .is_blank = lacks_a_process};
    static const struct framing edited = {.lines = {.is_text = true, .segment = WRITER_SEGMENT}};
    enum otf_file_kind kind = otf_parse_name(name).kind;
    if (kind == OTF_DEFINITIONS || kind == OTF_MARKERS || otf_is_master_name(name))
        return &edited;
    return kind == OTF_OTHER ? nullptr : &stream;
}

bool otf_is_master_name(const char *name)
{
    return text_ends_with(name, MASTER_SUFFIX);
}

bool otf_is_companion(const char *master, const char *name)
{
    size_t stub_length = strlen(master) - strlen(MASTER_SUFFIX);
    if (strncmp(master, name, stub_length + 1) != 0)
        return false;
    /* STUB.2.otf and its streams are another trace. */
    struct otf_name parsed = otf_parse_name(name);
    return parsed.kind != OTF_OTHER ? parsed.stub_length == stub_length : !otf_is_master_name(name);
}

bool otf_holds_events_of(const char *master, const char *name)
{
    return otf_parse_name(name).kind == OTF_EVENTS && otf_is_companion(master, name);
}

const char *otf_master_name(const char *name, char master[NAME_MAX + 1])
{
    snprintf(master, NAME_MAX + 1, "%.*s%s", (int)otf_parse_name(name).stub_length, name, MASTER_SUFFIX);
    return master;
}
