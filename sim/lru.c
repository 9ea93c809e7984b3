#include "sim/lru.h"

#include "sim/policy.h"

Lru lru_new(Arena *arena, uint32_t page_count, uint32_t frames) {
    return (Lru){list_new(arena, ARENA_NEW(arena, uint32_t, page_count), frames), frames};
}

static void *create(Arena *arena, uint32_t page_count, uint32_t frames) {
    Lru *lru = ARENA_NEW(arena, Lru, 1);
    *lru = lru_new(arena, page_count, frames);
    return lru;
}

static uint32_t feed(void *state, const uint32_t *pages, uint32_t count) {
    Lru lru = *(Lru *)state; // a copy stays in registers
    uint32_t misses = 0;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(lru.order.slots, pages, i, count);
        misses += !lru_holds(&lru, pages[i]);
        lru_use(&lru, pages[i]);
    }
    *(Lru *)state = lru;
    return misses;
}

const Policy lru_policy = {false, create, feed};
