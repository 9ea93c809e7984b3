// LRU one reference at a time, for the models that need to know which page was evicted.
#pragma once

#include "sim/queue.h"

#define NO_PAGE UINT32_MAX

typedef struct {
    List order; // a page's slot is 0 unless it is resident
    uint32_t frames;
} Lru;

Lru lru_new(Arena *arena, uint32_t page_count, uint32_t frames);

static inline bool lru_holds(const Lru *lru, uint32_t page) {
    return lru->order.slots[page];
}

static inline void lru_drop(Lru *lru, uint32_t page) {
    list_remove(&lru->order, page);
    lru->order.slots[page] = 0;
}

// Makes the page the most recent. Returns the page that this evicts, or NO_PAGE.
static inline uint32_t lru_use(Lru *lru, uint32_t page) {
    uint32_t evicted = NO_PAGE;
    if (lru_holds(lru, page)) {
        list_remove(&lru->order, page);
    } else if (lru->order.length == lru->frames) {
        evicted = list_pop(&lru->order);
        lru->order.slots[evicted] = 0;
    }
    list_push(&lru->order, page);
    return evicted;
}
