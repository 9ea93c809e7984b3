// Which code belongs to libc, an allocator or a language's runtime, so that blame passes it by.
#pragma once

#include "decode/elf/demangle.h"
#include "decode/elf/symbols.h"

// Whether all of a library with this file name does.
bool runtime_is_library(const char *name);
bool runtime_is_loader(const char *name);
// Whether a demangled name does, wherever it is found.
bool runtime_is_function(const char *name, Language language);
// Sets `is_runtime` on the functions of a libc or an allocator that was linked in statically.
void runtime_mark_linked_in(GArray *functions);

// Rewrites a libc's internal name as the public one: `__memset_avx2_unaligned_erms` as `memset`.
void runtime_simplify_name(char *name);
// If the file is the libc that we run on, adds a symbol for the variant that each of its ifuncs
// resolves to here. Stripped of its symbols, libc has no other names for `memset` and the like.
void runtime_add_ifunc_targets(ElfFile *file, GArray *functions);
