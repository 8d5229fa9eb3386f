/* Access to a row through its schema's columns, for code that renders any table. */
#pragma once

#include "table/table.h"

#include <stdlib.h>

/* The schema must have a column of that name. */
static inline const struct column *schema_find_column(const struct schema *schema, const char *name)
{
    for (const struct column *column = schema->columns; column->name != nullptr; column++)
        if (strcmp(column->name, name) == 0)
            return column;
    abort();
}

static inline void column_set_value(const struct column *column, void *row, uint64_t value)
{
    uint8_t *field = (uint8_t *)row + column->offset;
    if (column->size == sizeof value)
        memcpy(field, &value, sizeof value);
    else if (column->size == sizeof(uint32_t))
        memcpy(field, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
    else
        *field = (uint8_t)value;
}

/* Whether `value` is shown as an empty field. */
static inline bool is_empty_value(enum column_type type, uint64_t value)
{
    switch (type) {
    case COLUMN_OPTIONAL:
    case COLUMN_THOUSANDTHS:
    case COLUMN_OPTIONAL_SECONDS:
    case COLUMN_RANK:
        return (int64_t)value == ABSENT;
    case COLUMN_COUNT:
    case COLUMN_NAME:
    case COLUMN_FUNCTION:
    case COLUMN_TEXT:
        return value == 0;
    default:
        return false;
    }
}
