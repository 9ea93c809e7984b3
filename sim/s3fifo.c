// New pages prove themselves in a small queue. Those hit twice there move to the main queue; the
// rest are evicted but remembered as ghosts, and a ghost that returns enters main at once.
#include "sim/policy.h"
#include "sim/queue.h"

// A resident page's state is RESIDENT plus its hits.
enum { ABSENT, GHOST, RESIDENT, HITS_TO_PROMOTE = 2, MAX_HITS = 3 };

typedef struct {
    uint8_t *states;
    Ring small, main;
    List ghosts;
    uint32_t frames, main_share, max_ghosts;
} S3Fifo;

static void *create(Arena *arena, uint32_t page_count, uint32_t frames) {
    S3Fifo *cache = ARENA_NEW(arena, S3Fifo, 1);
    *cache = (S3Fifo){
        .states = ARENA_NEW(arena, uint8_t, page_count),
        .small = ring_new(arena, frames),
        .main = ring_new(arena, frames),
        .ghosts = list_new(arena, ARENA_NEW(arena, uint32_t, page_count), frames),
        .frames = frames,
        .main_share = frames - MAX(frames / 10, 1),
        .max_ghosts = (uint64_t)frames * 9 / 10,
    };
    return cache;
}

static inline void evict_from_main(S3Fifo *cache) {
    uint32_t page;
    while (cache->states[page = ring_pop(&cache->main)] > RESIDENT) {
        cache->states[page]--;
        ring_push(&cache->main, page);
    }
    cache->states[page] = ABSENT;
}

// Evicts nothing if it promotes every page.
static inline void evict_from_small(S3Fifo *cache) {
    while (ring_length(&cache->small)) {
        uint32_t page = ring_pop(&cache->small);
        if (cache->states[page] < RESIDENT + HITS_TO_PROMOTE) {
            cache->states[page] = GHOST;
            list_push(&cache->ghosts, page);
            if (cache->ghosts.length > cache->max_ghosts)
                cache->states[list_pop(&cache->ghosts)] = ABSENT;
            return;
        }
        cache->states[page] = RESIDENT;
        ring_push(&cache->main, page);
    }
}

static inline void admit(S3Fifo *cache, uint32_t page) {
    bool was_ghost = cache->states[page] == GHOST;
    if (was_ghost)
        list_remove(&cache->ghosts, page);
    while (ring_length(&cache->small) + ring_length(&cache->main) == cache->frames) {
        if (ring_length(&cache->main) > cache->main_share || !ring_length(&cache->small))
            evict_from_main(cache);
        else
            evict_from_small(cache);
    }
    cache->states[page] = RESIDENT;
    ring_push(was_ghost ? &cache->main : &cache->small, page);
}

static uint32_t feed(void *state, const uint32_t *pages, uint32_t count) {
    S3Fifo cache = *(S3Fifo *)state;
    uint32_t misses = 0;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(cache.states, pages, i, count);
        LOOK_AHEAD(cache.ghosts.slots, pages, i, count);
        uint8_t *page_state = &cache.states[pages[i]];
        if (*page_state >= RESIDENT) {
            *page_state += *page_state < RESIDENT + MAX_HITS;
        } else {
            misses++;
            admit(&cache, pages[i]);
        }
    }
    *(S3Fifo *)state = cache;
    return misses;
}

const Policy s3fifo_policy = {false, create, feed};
