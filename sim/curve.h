// LRU's misses at every memory size, exactly, in one pass.
#pragma once

#include "sim/pages.h"

typedef struct LruStack LruStack;

LruStack *lru_stack_new(Arena *arena, uint32_t page_count);
void lru_stack_feed(LruStack *stack, const uint32_t *pages, uint32_t count);

typedef struct {
    uint32_t pages;         // distinct
    const uint32_t *misses; // by frames, from 0 (all references) to `pages` (first references)
} Curve;

// Ends the feeding.
Curve lru_stack_finish(LruStack *stack);

static inline uint64_t curve_misses(const Curve *curve, uint64_t frames) {
    return curve->misses[MIN(frames, curve->pages)];
}

// The least memory, of `least` frames or more, with at most `misses` misses.
uint64_t curve_frames_for(const Curve *curve, uint64_t least, uint64_t misses);

// A knee ends a fall: half as much memory again gains far less than the last third did.
typedef struct {
    uint32_t frames;
    uint64_t fall; // the misses that the last third removed
} Knee;

enum { MAX_KNEES = 6 };

// Finds the knees above `least` frames with the largest falls, in rising order; returns how many.
unsigned curve_knees(const Curve *curve, uint64_t least, Knee knees[MAX_KNEES]);
