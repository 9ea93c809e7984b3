// Which code and which threads belong to a garbage collector.
#pragma once

#include "decode/elf/eh_frame.h"

typedef struct Collector Collector;

// The collector in a file with these function symbols, or NULL.
Collector *collector_find(ElfFile *file, const GArray *functions, EhFrame *table);
Collector *collector_of_go(void);
void collector_free(Collector *collector);

// Whether the function that starts here, with this demangled name, is part of it.
bool collector_owns_function(const Collector *collector, const char *name, uint64_t start);
bool collector_owns_thread(const char *name);
