/* The tables of an export that hold records, and the meaning of their columns. */
#pragma once

#include "format/nsys/record.h"

enum export_field : uint8_t {
    EXPORT_START,
    EXPORT_END,
    EXPORT_GLOBAL_ID,
    EXPORT_CORRELATION,
    EXPORT_DEVICE,
    EXPORT_STREAM,
    EXPORT_NAME_ID,
    EXPORT_TEXT,
    EXPORT_SUBTYPE,
    EXPORT_EVENT_CLASS,
    EXPORT_BYTES,
    EXPORT_DOMAIN,
    EXPORT_BINARY_DATA,
    EXPORT_FIRST_DIMENSION,
    EXPORT_FIRST_MEMBER = EXPORT_FIRST_DIMENSION + NSYS_DIMENSION_COUNT
};

constexpr size_t MAX_EXPORT_COLUMNS = 14;

struct export_column {
    const char *name;
    uint8_t field; /* an export_field, plus the index of a dimension or an nsys_member */
};

struct export_table {
    const char *name;
    enum nsys_kind kind;
    size_t required_count;                            /* of the first columns. The very first identifies the process */
    struct export_column columns[MAX_EXPORT_COLUMNS]; /* those after the last have no name */
};

/* Ends with a table that has no name. */
extern const struct export_table EXPORT_TABLES[];
