// PTRAC's deferred cache: what a collector would save by putting off references to absent pages.
#pragma once

#include "sim/pages.h"

typedef struct {
    uint64_t swaps, savings;
} DeferredTotals;

typedef struct DeferredCache DeferredCache;

// Memory is a FIFO of `frames` pages, and the cache holds `capacity` references.
DeferredCache *deferred_cache_new(Arena *arena, uint32_t page_count, uint64_t frames,
                                  uint64_t capacity);
void deferred_cache_feed(DeferredCache *cache, const uint32_t *pages, uint32_t count);
// The totals so far; if `flushed`, as they would be after bringing in every deferred page.
DeferredTotals deferred_cache_totals(const DeferredCache *cache, bool flushed);
