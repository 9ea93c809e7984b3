// What larger pages would save in faults, and waste in memory. As in Linux, an aligned block is a
// huge page only if its mapping holds all of it at its first fault.
#pragma once

#include "sim/pages.h"

typedef struct {
    uint64_t faults; // with small pages
    uint64_t saved;
    uint64_t wasted; // small pages that are brought in and never referenced
} HugeCounts;

typedef struct HugePages HugePages;

// A huge page is `size` small ones, a power of two.
HugePages *huge_pages_new(Arena *arena, const Layout *layout, uint32_t size);
// Takes what residency_filter() gives, and adds to the counts of each region. A second fault on a
// page shows that its block was given back too.
void huge_pages_feed(HugePages *huge, const uint32_t *changes, uint32_t count, HugeCounts *regions);
