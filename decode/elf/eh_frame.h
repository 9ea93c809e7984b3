// The index of a file's unwind table, which also gives the bounds of functions without symbols.
#pragma once

#include "decode/elf/file.h"

// A frame description entry. All three are virtual addresses.
typedef struct {
    uint64_t start, end; // of the code
    uint64_t entry;
} Fde;

typedef struct EhFrame EhFrame;

// Never NULL; a file without a table has no entries. The file must outlive it.
EhFrame *eh_frame_new(ElfFile *file);
void eh_frame_free(EhFrame *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EhFrame, eh_frame_free)

void eh_frame_preload(EhFrame *table);
bool eh_frame_find(EhFrame *table, uint64_t address, Fde *fde);
// libunwind trusts its input: it indexes arrays with register numbers from the file, and evaluates
// expressions that may loop or divide. This passes only entries that do nothing of the kind.
bool eh_frame_is_harmless(EhFrame *table, const Fde *fde);
