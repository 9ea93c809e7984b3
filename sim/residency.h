// Reduces references to faults: the references to pages that are not resident.
#pragma once

#include "sim/pages.h"

typedef struct Residency Residency;

// Memory is an LRU of `frames` pages or, with 0, has room for all.
Residency *residency_new(Arena *arena, uint32_t page_count, uint64_t frames);

// Takes references and PAGE_LEAVES. Gives the faults, each eviction as PAGE_LEAVES before the fault
// that caused it, in memory that lasts until the next call, and sets `count` to their number.
const uint32_t *residency_filter(Residency *residency, const uint32_t *pages, uint32_t *count);
uint64_t residency_faults(const Residency *residency);
