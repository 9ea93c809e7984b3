// Each page has one key: its deferred references in the high half, and in the low half its turn in
// entering the cache. The largest key is then the page to bring in, and a tree of maxima over the
// keys finds it. Only keys with two references or more need be in the tree: if there is none, the
// reference that overflowed the cache has just made a new entry, and that entry wins.
//
// With no references, the low half is the count of swaps at which the page is gone from memory.
#include "sim/deferred_cache.h"

#include "sim/policy.h"

#define ONE_REFERENCE (UINT64_C(1) << 32)

enum { FAN = 8, MAX_LEVELS = 12 }; // a node's children fill a cache line

struct DeferredCache {
    uint64_t *levels[MAX_LEVELS]; // the keys first, the root last
    int root;
    uint64_t frames, capacity;
    uint64_t held, entered; // references in the cache now; entries ever made
    DeferredTotals totals;
};

DeferredCache *deferred_cache_new(Arena *arena, uint32_t page_count, uint64_t frames,
                                  uint64_t capacity) {
    DeferredCache *cache = ARENA_NEW(arena, DeferredCache, 1);
    size_t nodes = page_count;
    do {
        nodes = (nodes + FAN - 1) / FAN;
        cache->levels[cache->root++] = ARENA_NEW(arena, uint64_t, nodes * FAN);
    } while (nodes > 1);
    cache->levels[cache->root] = ARENA_NEW(arena, uint64_t, 1);
    cache->frames = usable_frames(frames, page_count);
    cache->capacity = capacity;
    return cache;
}

static inline void raise_maxima(DeferredCache *cache, uint32_t page, uint64_t key) {
    uint32_t node = page / FAN;
    for (int level = 1; level <= cache->root && cache->levels[level][node] < key; level++) {
        cache->levels[level][node] = key;
        node /= FAN;
    }
}

static uint32_t find_largest(const DeferredCache *cache) {
    uint64_t largest = *cache->levels[cache->root];
    uint32_t node = 0;
    for (int level = cache->root - 1; level >= 0; level--) {
        const uint64_t *children = &cache->levels[level][node * FAN];
        uint32_t found = 0;
        for (uint32_t i = 1; i < FAN; i++)
            found += (children[i] == largest) * i;
        node = node * FAN + found;
    }
    return node;
}

static void lower_maxima(DeferredCache *cache, uint32_t page) {
    for (int level = 0; level < cache->root; level++) {
        page /= FAN;
        const uint64_t *children = &cache->levels[level][page * FAN];
        uint64_t largest = 0;
        for (int i = 0; i < FAN; i++)
            largest = MAX(largest, children[i]);
        cache->levels[level + 1][page] = largest;
    }
}

static inline void bring_in(DeferredCache *cache, uint32_t page, uint64_t key) {
    cache->held -= key / ONE_REFERENCE;
    cache->totals.savings += key / ONE_REFERENCE - 1;
    cache->levels[0][page] = ++cache->totals.swaps + cache->frames;
}

static inline void defer(DeferredCache *cache, uint32_t page, uint64_t key) {
    bool overflows = ++cache->held > cache->capacity;
    if (overflows && *cache->levels[cache->root] < 2 * ONE_REFERENCE) {
        bring_in(cache, page, key);
        return;
    }
    cache->levels[0][page] = key;
    if (key >= 2 * ONE_REFERENCE)
        raise_maxima(cache, page, key);
    if (overflows) {
        uint32_t largest = find_largest(cache);
        bring_in(cache, largest, cache->levels[0][largest]);
        lower_maxima(cache, largest);
    }
}

void deferred_cache_feed(DeferredCache *cache, const uint32_t *pages, uint32_t count) {
    const uint64_t *keys = cache->levels[0];
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(keys, pages, i, count);
        uint64_t key = keys[pages[i]];
        if (key >= ONE_REFERENCE)
            defer(cache, pages[i], key + ONE_REFERENCE);
        else if (key <= cache->totals.swaps)
            defer(cache, pages[i], ONE_REFERENCE + cache->entered++);
    }
}

DeferredTotals deferred_cache_totals(const DeferredCache *cache, bool flushed) {
    uint64_t waiting = cache->entered - cache->totals.swaps;
    if (!flushed)
        return cache->totals;
    return (DeferredTotals){cache->entered, cache->totals.savings + cache->held - waiting};
}
