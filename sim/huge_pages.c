// A chunk marks the pages that were ever used, and takes as resident those used since their block's
// last fault. Its tag has a bit for each block that starts in it and stays small.
#include "sim/huge_pages.h"

#include "sim/chunks.h"

struct HugePages {
    const Layout *layout;
    Chunks chunks;
    uint32_t size;
};

HugePages *huge_pages_new(Arena *arena, const Layout *layout, uint32_t size) {
    HugePages *huge = ARENA_NEW(arena, HugePages, 1);
    *huge = (HugePages){layout, chunks_new(arena), size};
    return huge;
}

static bool was_used(HugePages *huge, Span block) {
    while (block.length) {
        const Chunk *chunk = chunk_at(&huge->chunks, block.first);
        if (chunk->marked & span_take(&block))
            return true;
    }
    return false;
}

static void give_back(HugePages *huge, Span block) {
    while (block.length) {
        Chunk *chunk = chunk_at(&huge->chunks, block.first);
        chunk->resident &= ~span_take(&block);
    }
}

static bool stays_small(HugePages *huge, Span block, const Extent *extent, bool is_new) {
    uint32_t *small_blocks = &chunk_at(&huge->chunks, block.first)->tag;
    uint32_t bit = 1U << block.first % CHUNK_PAGES / 2;
    if (is_new && !(extent_holds(extent, block.first) &&
                    extent_holds(extent, block.first + block.length - 1)))
        *small_blocks |= bit;
    return *small_blocks & bit;
}

static void fault(HugePages *huge, Place place, HugeCounts *regions) {
    const Extent *extent = &huge->layout->extents[place.extent];
    HugeCounts *counts = &regions[extent->region];
    Span block = {place.position & -(uint64_t)huge->size, huge->size};
    bool is_new = !was_used(huge, block), is_huge = !stays_small(huge, block, extent, is_new);
    uint64_t bit = chunk_bit(place.position);
    bool is_retaken = chunk_at(&huge->chunks, place.position)->resident & bit;
    if (is_retaken)
        give_back(huge, block);
    Chunk *chunk = chunk_at(&huge->chunks, place.position);
    counts->faults++;
    if (is_huge) {
        counts->saved += !is_new && !is_retaken;
        counts->wasted += (is_new ? block.length : 0) - !(chunk->marked & bit);
    }
    chunk->resident |= bit;
    chunk->marked |= bit;
}

void huge_pages_feed(HugePages *huge, const uint32_t *changes, uint32_t count,
                     HugeCounts *regions) {
    const Place *places = huge->layout->places;
    for (uint32_t i = 0; i < count; i++) {
        chunks_look_ahead(&huge->chunks, places, changes, i, count);
        if (!(changes[i] & PAGE_LEAVES))
            fault(huge, places[changes[i]], regions);
    }
}
