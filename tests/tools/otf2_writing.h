/* What the writers of OTF2 traces share. On failure the library says why, and the program ends. */
#pragma once

#include <otf2/otf2.h>
#include <stdlib.h>

enum {
    EMPTY = 0 /* the first string */
};

#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        if ((call) != OTF2_SUCCESS)                                                                                    \
            exit(1);                                                                                                   \
    } while (0)

static inline void *needed(void *pointer)
{
    if (!pointer)
        exit(1);
    return pointer;
}

static inline OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *writer,
                                          bool last)
{
    (void)data, (void)type, (void)location, (void)writer, (void)last;
    return OTF2_FLUSH;
}

static inline OTF2_StringRef string(OTF2_GlobalDefWriter *g, const char *text)
{
    static OTF2_StringRef next = EMPTY;
    CHECK(OTF2_GlobalDefWriter_WriteString(g, next, text));
    return next++;
}

static inline void region(OTF2_GlobalDefWriter *g, uint32_t id, const char *text, OTF2_RegionRole role,
                          OTF2_Paradigm paradigm)
{
    OTF2_StringRef name = string(g, text);
    CHECK(OTF2_GlobalDefWriter_WriteRegion(g, id, name, name, EMPTY, role, paradigm, 0, OTF2_UNDEFINED_STRING, 0, 0));
}

static inline OTF2_Archive *open_archive(const char *folder, const char *stem, uint64_t event_chunk,
                                         uint64_t definition_chunk)
{
    OTF2_Archive *archive = needed(OTF2_Archive_Open(folder, stem, OTF2_FILEMODE_WRITE, event_chunk, definition_chunk,
                                                     OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    CHECK(OTF2_Archive_SetFlushCallbacks(archive, &flushing, nullptr));
    CHECK(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    CHECK(OTF2_Archive_SetCreator(archive, "mkotf2"));
    CHECK(OTF2_Archive_OpenEvtFiles(archive));
    CHECK(OTF2_Archive_OpenDefFiles(archive));
    return archive;
}
