// How each table's rows are stored: the writer and the reader both follow this.
#pragma once

#include "decode/tables.h"

// What bounds a field's values. Other values name the table that the field is an id of.
enum { BOUND_STRINGS = TABLE_COUNT, BOUND_EARLIER_ROW, BOUND_LIMIT, BOUND_NONE };

typedef struct {
    uint8_t offset, size; // size is 4 or 8; 0 ends a list
    uint8_t bound;
    uint8_t limit; // with BOUND_LIMIT, every value is below this
} Field;

typedef struct {
    size_t row_size;
    const Field *fields; // in the order of their columns
} Schema;

extern const Schema schemas[TABLE_COUNT];

size_t schema_field_count(const Schema *schema);

static inline uint64_t field_get(const Field *field, const void *row) {
    const void *at = (const char *)row + field->offset;
    return field->size == 4 ? *(const uint32_t *)at : *(const uint64_t *)at;
}

static inline void field_set(const Field *field, void *row, uint64_t value) {
    void *at = (char *)row + field->offset;
    if (field->size == 4)
        *(uint32_t *)at = (uint32_t)value;
    else
        *(uint64_t *)at = value;
}
