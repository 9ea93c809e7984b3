// The two orders that policies keep pages in: a Ring, and a List where pages leave the middle.
#pragma once

#include "sim/pages.h"

typedef struct {
    uint32_t *pages;
    uint32_t mask, head, tail;
} Ring;

static inline Ring ring_new(Arena *arena, uint32_t capacity) {
    size_t size = (size_t)1 << g_bit_storage(capacity);
    return (Ring){ARENA_NEW(arena, uint32_t, size), size - 1};
}

static inline uint32_t ring_length(const Ring *ring) {
    return ring->tail - ring->head;
}

static inline void ring_push(Ring *ring, uint32_t page) {
    ring->pages[ring->tail++ & ring->mask] = page;
}

static inline uint32_t ring_pop(Ring *ring) {
    return ring->pages[ring->head++ & ring->mask];
}

// Pages are appended to an array, and leave by clearing a bit. Unlike a linked list this touches no
// neighbour, so the only memory read at random is the page's own entry in `slots`, which a loop can
// load ahead. Several lists may share `slots`; it is 0 for a page that was never in any.
typedef struct {
    uint32_t *slots; // by page: its index in `pages`
    uint32_t *pages;
    uint64_t *live; // a bit for each index, set ahead of the tail so that a push need not
    uint32_t head_word, tail, limit, length;
} List;

List list_new(Arena *arena, uint32_t *slots, uint32_t capacity);
// Closes the gaps. It takes a copy so that a caller's list can stay in registers.
List list_compacted(List list);

static inline void list_push(List *list, uint32_t page) {
    if (G_UNLIKELY(list->tail == list->limit))
        *list = list_compacted(*list);
    uint32_t slot = list->tail++;
    list->slots[page] = slot;
    list->pages[slot] = page;
    list->length++;
}

static inline void list_remove(List *list, uint32_t page) {
    uint32_t slot = list->slots[page];
    list->live[slot / 64] &= ~(UINT64_C(1) << slot % 64);
    list->length--;
}

static inline uint32_t list_pop(List *list) {
    while (!list->live[list->head_word])
        list->head_word++;
    uint64_t live = list->live[list->head_word];
    list->live[list->head_word] = live & (live - 1);
    list->length--;
    return list->pages[(size_t)list->head_word * 64 + __builtin_ctzll(live)];
}
