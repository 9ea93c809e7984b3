// A page leaves a fixed number of misses after it entered, so FIFO needs no queue and no branch.
#include "sim/policy.h"

typedef struct {
    uint32_t *leaves_at; // by page: the count of misses at which it is gone
    uint32_t misses, frames;
} Fifo;

static void *create(Arena *arena, uint32_t page_count, uint32_t frames) {
    Fifo *fifo = ARENA_NEW(arena, Fifo, 1);
    *fifo = (Fifo){ARENA_NEW(arena, uint32_t, page_count), 0, frames};
    return fifo;
}

static uint32_t feed(void *state, const uint32_t *pages, uint32_t count) {
    Fifo *fifo = state;
    uint32_t *leaves_at = fifo->leaves_at, misses = fifo->misses, frames = fifo->frames;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(leaves_at, pages, i, count);
        uint32_t leaves = leaves_at[pages[i]];
        uint32_t missed = leaves <= misses;
        misses += missed;
        leaves_at[pages[i]] = leaves + ((misses + frames - leaves) & -missed);
    }
    uint32_t added = misses - fifo->misses;
    fifo->misses = misses;
    return added;
}

const Policy fifo_policy = {false, create, feed};
