#include "sim/residency.h"

#include "sim/lru.h"

struct Residency {
    Arena *arena;
    Lru lru;
    bool *resident; // by page, in place of the LRU where nothing is ever evicted
    uint64_t faults;
    uint32_t *changes;
    size_t room;
};

Residency *residency_new(Arena *arena, uint32_t page_count, uint64_t frames) {
    Residency *residency = ARENA_NEW(arena, Residency, 1);
    residency->arena = arena;
    if (frames && frames < page_count)
        residency->lru = lru_new(arena, page_count, frames);
    else
        residency->resident = ARENA_NEW(arena, bool, page_count);
    return residency;
}

static uint32_t *filter_through_lru(Residency *residency, const uint32_t *pages, uint32_t count) {
    Lru lru = residency->lru;
    uint32_t *change = residency->changes;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(lru.order.slots, pages, i, count);
        uint32_t page = pages[i] & ~PAGE_LEAVES;
        bool was_resident = lru_holds(&lru, page);
        if (pages[i] & PAGE_LEAVES) {
            if (was_resident) {
                lru_drop(&lru, page);
                *change++ = pages[i];
            }
            continue;
        }
        uint32_t evicted = lru_use(&lru, page);
        if (evicted != NO_PAGE)
            *change++ = evicted | PAGE_LEAVES;
        if (!was_resident)
            *change++ = page;
    }
    residency->lru = lru;
    return change;
}

static uint32_t *filter_without_limit(Residency *residency, const uint32_t *pages, uint32_t count) {
    bool *resident = residency->resident;
    uint32_t *change = residency->changes;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t page = pages[i] & ~PAGE_LEAVES;
        LOOK_AHEAD(resident, pages, i, count);
        bool enters = page == pages[i];
        if (resident[page] != enters) {
            resident[page] = enters;
            *change++ = pages[i];
        }
    }
    return change;
}

const uint32_t *residency_filter(Residency *residency, const uint32_t *pages, uint32_t *count) {
    if (!residency->changes || residency->room < 2 * (size_t)*count) {
        arena_release(residency->arena, residency->changes);
        residency->room = 2 * (size_t)*count;
        residency->changes = ARENA_NEW(residency->arena, uint32_t, residency->room);
    }
    const uint32_t *end = !residency->resident ? filter_through_lru(residency, pages, *count)
                                               : filter_without_limit(residency, pages, *count);
    *count = end - residency->changes;
    for (const uint32_t *change = residency->changes; change < end; change++)
        residency->faults += !(*change & PAGE_LEAVES);
    return residency->changes;
}

uint64_t residency_faults(const Residency *residency) {
    return residency->faults;
}
