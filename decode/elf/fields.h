// More ways to read through a Cursor, for the little-endian structures in ELF files.
#pragma once

#include "decode/cursor.h"

#include <string.h>

// Splits off the next `size` bytes.
static inline Cursor cursor_split(Cursor *cursor, uint64_t size) {
    const uint8_t *start = cursor_take(cursor, size);
    return cursor->broken ? (Cursor){.broken = true} : (Cursor){start, size};
}

static inline Cursor cursor_after(Cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return cursor;
}

static inline bool cursor_has_more(const Cursor *cursor) {
    return cursor->left && !cursor->broken;
}

static inline uint64_t cursor_number(Cursor *cursor, size_t width) {
    uint64_t number = 0;
    const uint8_t *field = cursor_take(cursor, width);
    if (field)
        memcpy(&number, field, width);
    return number;
}

static inline const char *cursor_string(Cursor *cursor) {
    size_t length = cursor_has_more(cursor) ? strnlen((const char *)cursor->at, cursor->left) : 0;
    return (const char *)cursor_take(cursor, length + 1) ?: "";
}
