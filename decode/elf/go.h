// The function table that every Go program carries, stripped or not (Go 1.18 and later). It gives
// names, and frame sizes in place of .eh_frame.
#pragma once

#include "decode/elf/file.h"

typedef struct GoTable GoTable;

typedef struct {
    const char *name;
    uint64_t start;
    int32_t frame_size; // at the address asked for; -1 where the stack ends or is switched
} GoFunction;

// NULL unless the file is a Go program. The file must outlive it.
GoTable *go_table_new(ElfFile *file);
void go_table_free(GoTable *table);

bool go_table_find(const GoTable *table, uint64_t address, GoFunction *function);
