#include "sim/huge_pages.h"

#include "sim/chunks.h"

// A block borrows a whole Chunk. Its tag counts the block's faults, or says that it stays small.
#define STAYS_SMALL UINT32_MAX

struct HugePages {
    const Layout *layout;
    Chunks blocks;
    uint32_t *used_after; // by page: its block's tag at its last fault
    uint32_t size;
};

HugePages *huge_pages_new(Arena *arena, const Layout *layout, uint32_t size) {
    HugePages *huge = ARENA_NEW(arena, HugePages, 1);
    *huge = (HugePages){layout, chunks_new(arena), ARENA_NEW(arena, uint32_t, layout->page_count),
                        size};
    return huge;
}

static void fault(HugePages *huge, uint32_t page, HugeCounts *regions) {
    Place place = huge->layout->places[page];
    const Extent *extent = &huge->layout->extents[place.extent];
    HugeCounts *counts = &regions[extent->region];
    uint64_t block = place.position / huge->size, first = block * huge->size;
    uint32_t *faults = &chunk_at(&huge->blocks, block * CHUNK_PAGES)->tag;
    counts->faults++;
    if (!*faults && !(extent_holds(extent, first) && extent_holds(extent, first + huge->size - 1)))
        *faults = STAYS_SMALL;
    if (*faults == STAYS_SMALL)
        return;
    counts->wasted += (*faults ? 0 : huge->size) - (uint64_t)!huge->used_after[page];
    if (huge->used_after[page] == *faults)
        ++*faults;
    else
        counts->saved++;
    huge->used_after[page] = *faults;
}

void huge_pages_feed(HugePages *huge, const uint32_t *changes, uint32_t count,
                     HugeCounts *regions) {
    for (uint32_t i = 0; i < count; i++)
        if (!(changes[i] & PAGE_LEAVES))
            fault(huge, changes[i], regions);
}
