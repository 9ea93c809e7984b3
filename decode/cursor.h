// The one bounded way to read bytes that came from a file. A read past the end gives zeros and
// leaves the cursor broken, so a caller checks once, afterwards.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint8_t *at;
    size_t left;
    bool broken;
} Cursor;

// NULL if there are not that many.
static inline const uint8_t *cursor_take(Cursor *cursor, size_t size) {
    if (cursor->broken || size > cursor->left) {
        cursor->broken = true;
        return NULL;
    }
    cursor->at += size;
    cursor->left -= size;
    return cursor->at - size;
}

// Unsigned LEB128.
static inline uint64_t cursor_varint(Cursor *cursor) {
    uint64_t value = 0;
    const uint8_t *byte;
    for (int shift = 0; shift < 64 && (byte = cursor_take(cursor, 1)); shift += 7) {
        value |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80)
            return value;
    }
    cursor->broken = true;
    return 0;
}

static inline void append_varint(GByteArray *bytes, uint64_t value) {
    uint8_t digits[10], *end = digits;
    do
        *end++ = (value & 0x7f) | (value >= 0x80 ? 0x80 : 0);
    while (value >>= 7);
    g_byte_array_append(bytes, digits, end - digits);
}
