/* Fills a member table from the headers of an archive. Damage ends up in the table, and is no failure. */
#pragma once

#include "source/archive/table.h"
#include "stream/stream.h"

enum packing {
    PACKING_NONE,
    PACKING_TAR,
    PACKING_ZIP
};

/* `stream` is the blob, if that is one, and otherwise nullptr. */
[[nodiscard]] int headers_read(enum packing format, const char *name, struct blob *blob, struct stream *stream,
                               struct member_table *table, struct error *err);
