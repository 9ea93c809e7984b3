// The symbols of an ELF file: GArrays of Symbol in order of address, so aliases stand together.
#pragma once

#include "decode/elf/file.h"

typedef struct {
    uint64_t address, size;
    const char *name; // raw, as the linker knows it; it lasts as long as its file
    uint32_t length;  // of a short name; it spares searches a cache miss
    bool is_local;
    bool is_untyped; // a label in assembly, which may be a table rather than code
    bool is_ifunc;   // the address is that of a resolver
    bool is_runtime; // set by runtime_mark_linked_in()
} Symbol;

typedef enum { SYMBOLS_FUNCTIONS, SYMBOLS_VARIABLES } SymbolKind;

// Every defined symbol of the kind, from .symtab, or else from .dynsym. Never NULL.
GArray *symbols_read(ElfFile *file, SymbolKind kind);
// Whether the file has a .symtab, and so names its static functions too.
bool symbols_are_complete(ElfFile *file);
// Restores the order after symbols were appended.
void symbols_sort(GArray *symbols);

// How many symbols start at or below the address.
unsigned symbols_rank(const GArray *symbols, uint64_t address);
// The symbol that covers the address, else one without a size that comes just before, else NULL.
// Of several aliases it is the one that people know: `malloc`, not `__libc_malloc`.
const Symbol *symbols_find(const GArray *symbols, uint64_t address);
const Symbol *symbols_named(const GArray *symbols, const char *name);
