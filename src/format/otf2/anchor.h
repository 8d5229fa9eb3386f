/* STEM.otf2, the small file that stands for a whole OTF2 trace. */
#pragma once

#include "source/catalog.h"

struct otf2_anchor {
    uint64_t event_chunk_size, definition_chunk_size;
    uint8_t major_version; /* of the library that wrote it */
};

/* FORMAT_DECLINED if the file does not start as an anchor does. */
[[nodiscard]] int otf2_anchor_read(const struct entry *file, struct otf2_anchor *anchor, struct error *err);
