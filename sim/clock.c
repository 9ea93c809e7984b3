#include "sim/policy.h"
#include "sim/queue.h"

enum { ABSENT, RESIDENT, REFERENCED };

typedef struct {
    uint8_t *states;
    Ring ring;
    uint32_t frames;
} Clock;

static void *create(Arena *arena, uint32_t page_count, uint32_t frames) {
    Clock *clock = ARENA_NEW(arena, Clock, 1);
    *clock = (Clock){ARENA_NEW(arena, uint8_t, page_count), ring_new(arena, frames), frames};
    return clock;
}

static inline void evict(Clock *clock) {
    for (;;) {
        uint32_t page = ring_pop(&clock->ring);
        if (--clock->states[page] == ABSENT)
            return;
        ring_push(&clock->ring, page);
    }
}

static uint32_t feed(void *state, const uint32_t *pages, uint32_t count) {
    Clock clock = *(Clock *)state;
    uint32_t misses = 0;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(clock.states, pages, i, count);
        uint32_t page = pages[i];
        if (clock.states[page] != ABSENT) {
            clock.states[page] = REFERENCED;
            continue;
        }
        misses++;
        if (ring_length(&clock.ring) == clock.frames)
            evict(&clock);
        clock.states[page] = RESIDENT;
        ring_push(&clock.ring, page);
    }
    *(Clock *)state = clock;
    return misses;
}

const Policy clock_policy = {false, create, feed};
