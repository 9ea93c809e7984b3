// The hand splits SIEVE's queue in two: the pages that it has passed, and those still ahead, which
// new pages join. Each part is a plain ring, and they trade places when the hand wraps.
#include "sim/policy.h"
#include "sim/queue.h"

enum { ABSENT, RESIDENT, VISITED };

typedef struct {
    uint8_t *states;
    Ring passed, ahead;
    uint32_t free_frames;
} Sieve;

static void *create(Arena *arena, uint32_t page_count, uint32_t frames) {
    Sieve *sieve = ARENA_NEW(arena, Sieve, 1);
    *sieve = (Sieve){ARENA_NEW(arena, uint8_t, page_count), ring_new(arena, frames),
                     ring_new(arena, frames), frames};
    return sieve;
}

static inline void evict(Sieve *sieve) {
    for (bool spared = true; spared;) {
        uint32_t page = ring_pop(&sieve->ahead);
        spared = --sieve->states[page] != ABSENT;
        if (spared)
            ring_push(&sieve->passed, page);
        if (!ring_length(&sieve->ahead)) {
            Ring empty = sieve->ahead;
            sieve->ahead = sieve->passed;
            sieve->passed = empty;
        }
    }
}

static uint32_t feed(void *state, const uint32_t *pages, uint32_t count) {
    Sieve sieve = *(Sieve *)state;
    uint32_t misses = 0;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(sieve.states, pages, i, count);
        uint32_t page = pages[i];
        if (sieve.states[page] != ABSENT) {
            sieve.states[page] = VISITED;
            continue;
        }
        misses++;
        if (sieve.free_frames)
            sieve.free_frames--;
        else
            evict(&sieve);
        sieve.states[page] = RESIDENT;
        ring_push(&sieve.ahead, page);
    }
    *(Sieve *)state = sieve;
    return misses;
}

const Policy sieve_policy = {false, create, feed};
