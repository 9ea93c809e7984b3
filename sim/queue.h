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

// Lists are circular, through one array with a Link for each page and then one for each list.
typedef struct {
    uint32_t older, newer;
} Link;

typedef struct {
    uint32_t anchor, length;
} List;

static inline List list_new(Link *links, uint32_t anchor) {
    links[anchor] = (Link){anchor, anchor};
    return (List){anchor, 0};
}

static inline void list_push(Link *links, List *list, uint32_t page) {
    uint32_t newest = links[list->anchor].older;
    links[page] = (Link){newest, list->anchor};
    links[newest].newer = page;
    links[list->anchor].older = page;
    list->length++;
}

static inline void list_remove(Link *links, List *list, uint32_t page) {
    Link link = links[page];
    links[link.older].newer = link.newer;
    links[link.newer].older = link.older;
    list->length--;
}

static inline uint32_t list_pop(Link *links, List *list) {
    uint32_t oldest = links[list->anchor].newer;
    list_remove(links, list, oldest);
    return oldest;
}
