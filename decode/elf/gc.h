// Which code and which threads belong to a garbage collector.
#pragma once

#include "decode/elf/eh_frame.h"

typedef struct Gc Gc;

// The collector in a file with these function symbols, or NULL.
Gc *gc_find(ElfFile *file, const GArray *functions, EhFrame *table);
Gc *gc_of_go(void);
void gc_free(Gc *collector);

// Whether the function that starts here, with this demangled name, is part of it.
bool gc_owns_function(const Gc *collector, const char *name, uint64_t start);
bool gc_owns_thread(const char *name);
