// An overflowing cache gives up the page with the most references, the newest on a tie. Only pages
// with two or more need a heap for that: if there is none, the reference that caused the overflow
// has just made a new entry, and that entry wins. A full cache therefore keeps the heap tiny.
#include "sim/deferred_cache.h"

#include "sim/policy.h"

enum { NOT_DEFERRED, DEFERRED_ONCE, HEAP_ROOT };

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t stamp; // if deferred, when it entered; else the count of swaps at which it is gone
    uint32_t slot;  // one of the above, or higher: HEAP_ROOT plus its index in the heap
} PageState;

typedef struct {
    uint64_t references, entered;
    uint32_t page;
} Entry;

struct DeferredCache {
    PageState *pages;
    Entry *heap;
    uint32_t heap_length;
    uint64_t frames, capacity;
    uint64_t held, entered; // references in the cache now; entries ever made
    DeferredTotals totals;
};

DeferredCache *deferred_cache_new(Arena *arena, uint32_t page_count, uint64_t frames,
                                  uint64_t capacity) {
    DeferredCache *cache = ARENA_NEW(arena, DeferredCache, 1);
    cache->pages = ARENA_NEW(arena, PageState, page_count);
    cache->heap = ARENA_NEW(arena, Entry, MIN(page_count, capacity / 2 + 1));
    cache->frames = usable_frames(frames, page_count);
    cache->capacity = capacity;
    return cache;
}

static inline bool goes_before(const Entry *a, const Entry *b) {
    return a->references != b->references ? a->references > b->references : a->entered > b->entered;
}

static inline void place(DeferredCache *cache, uint32_t index, Entry entry) {
    cache->heap[index] = entry;
    cache->pages[entry.page].slot = HEAP_ROOT + index;
}

static inline void sift_up(DeferredCache *cache, uint32_t index, Entry entry) {
    for (; index && goes_before(&entry, &cache->heap[(index - 1) / 2]); index = (index - 1) / 2)
        place(cache, index, cache->heap[(index - 1) / 2]);
    place(cache, index, entry);
}

static Entry take_first(DeferredCache *cache) {
    Entry first = cache->heap[0];
    uint32_t hole = 0, length = --cache->heap_length;
    for (uint32_t child; (child = 2 * hole + 1) < length; hole = child) {
        child += child + 1 < length && goes_before(&cache->heap[child + 1], &cache->heap[child]);
        place(cache, hole, cache->heap[child]);
    }
    sift_up(cache, hole, cache->heap[length]);
    return first;
}

static inline void defer(DeferredCache *cache, uint32_t page) {
    PageState *state = &cache->pages[page];
    cache->held++;
    if (state->slot == NOT_DEFERRED) {
        *state = (PageState){cache->entered++, DEFERRED_ONCE};
    } else if (state->slot == DEFERRED_ONCE) {
        sift_up(cache, cache->heap_length++, (Entry){2, state->stamp, page});
    } else {
        uint32_t index = state->slot - HEAP_ROOT;
        cache->heap[index].references++;
        sift_up(cache, index, cache->heap[index]);
    }
}

static inline void bring_in(DeferredCache *cache, Entry entry) {
    cache->held -= entry.references;
    cache->totals.savings += entry.references - 1;
    cache->pages[entry.page] = (PageState){++cache->totals.swaps + cache->frames, NOT_DEFERRED};
}

void deferred_cache_feed(DeferredCache *cache, const uint32_t *pages, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(cache->pages, pages, i, count);
        const PageState *state = &cache->pages[pages[i]];
        if (state->slot == NOT_DEFERRED && state->stamp > cache->totals.swaps)
            continue;
        defer(cache, pages[i]);
        if (cache->held > cache->capacity)
            bring_in(cache, cache->heap_length ? take_first(cache) : (Entry){1, 0, pages[i]});
    }
}

DeferredTotals deferred_cache_totals(const DeferredCache *cache, bool flushed) {
    uint64_t waiting = cache->entered - cache->totals.swaps;
    if (!flushed)
        return cache->totals;
    return (DeferredTotals){cache->entered, cache->totals.savings + cache->held - waiting};
}
