// LRU one reference at a time, for the models that need to know which page was evicted.
#pragma once

#include "sim/queue.h"

#define NO_PAGE UINT32_MAX

typedef struct {
    Link *links;
    bool *resident;
    List order;
    uint32_t frames;
} Lru;

Lru lru_new(Arena *arena, uint32_t page_count, uint32_t frames);

static inline void lru_drop(Lru *lru, uint32_t page) {
    list_remove(lru->links, &lru->order, page);
    lru->resident[page] = false;
}

// Makes the page the most recent. Returns the page that this evicts, or NO_PAGE.
static inline uint32_t lru_use(Lru *lru, uint32_t page) {
    uint32_t evicted = NO_PAGE;
    if (lru->resident[page]) {
        list_remove(lru->links, &lru->order, page);
    } else if (lru->order.length == lru->frames) {
        evicted = list_pop(lru->links, &lru->order);
        lru->resident[evicted] = false;
    }
    lru->resident[page] = true;
    list_push(lru->links, &lru->order, page);
    return evicted;
}
