// The executable or library that is to be ordered, and where its functions begin.
#pragma once

#include "decode/elf/symbols.h"
#include "decode/error.h"

// One function, under all its names.
typedef struct {
    uint64_t offset;       // of its first instruction in the file
    const Symbol *aliases; // side by side
    uint32_t alias_count;
} Entry;

typedef struct {
    char *path;
    ElfFile *file, *debug_file;
    GArray *symbols;
    GArray *entries;   // in order of offset
    bool exports_only; // it is stripped, so its other functions have no names
} Binary;

Binary *binary_open(const char *path, GError **error);
void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

static inline const Entry *binary_entry(const Binary *binary, uint32_t index) {
    return &g_array_index(binary->entries, Entry, index);
}

// The index of the first entry at or above the offset; the count of entries if there is none.
uint32_t binary_entry_from(const Binary *binary, uint64_t offset);
