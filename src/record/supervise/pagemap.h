// Which of a watched address space's pages are mapped.
#pragma once

#include "src/record/supervise/tracee.h"

// These three are false if unknown.
bool pagemap_is_absent(const Memory *memory, uint64_t address);
bool pagemap_is_anonymous(const Memory *memory, uint64_t address); // mapped, and its own alone
bool pagemap_is_registered(const Memory *memory, uint64_t address);
// Adds the file pages that are mapped in registered mappings to `present`. `spans` gets the same,
// joined across the unmapped pages between them, and so never across a page that was copied.
void pagemap_file_pages(const Memory *memory, Ranges *present, Ranges *spans);
void pagemap_anonymous_pages(const Memory *memory, Range within, bool with_zero_page,
                             Ranges *present);
