// A set of numbers that counts its members below any number, in a few steps without a branch.
//
// The members are bits. Above each 16 words stands a node that holds, for each of them, the count
// of members in the words before it; above each 16 nodes stands another, and so on. A count reads
// one number on each level. An insertion adds to the later part of one node on each level, in
// vector registers.
#pragma once

#include "sim/pages.h"

enum { RANK_FAN = 16, RANK_MAX_LEVELS = 7 };

typedef struct {
    uint64_t *bits;
    uint32_t *counts; // the levels, one after another
    size_t level_starts[RANK_MAX_LEVELS + 1];
    int level_count;
    size_t words;
} RankSet;

// Empties the set, which may be all zeros, and gives it room for the numbers below `limit`.
void rank_reset(RankSet *set, Arena *arena, uint64_t limit);

// Without a -m flag the builtin is a call into libgcc, which is slower than this.
static inline uint32_t count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline void rank_prefetch(const RankSet *set, uint64_t number) {
    __builtin_prefetch(&set->bits[number / 64]);
    __builtin_prefetch(&set->counts[number / 64]);
}

static inline uint32_t rank_below(const RankSet *set, uint64_t number) {
    size_t index = number / 64;
    uint32_t count = count_bits(set->bits[index] & ((UINT64_C(1) << number % 64) - 1));
    for (int level = 0; level < set->level_count; level++, index /= RANK_FAN)
        count += set->counts[set->level_starts[level] + index];
    return count;
}

typedef uint32_t FourCounts __attribute__((vector_size(16), aligned(4), may_alias));

// Adds `count` numbers: those of word `index` that `bits` names. None may be a member yet.
static inline void rank_insert_word(RankSet *set, size_t index, uint64_t bits, uint32_t count) {
    static const uint32_t steps[2 * RANK_FAN] = {[RANK_FAN... 2 * RANK_FAN - 1] = UINT32_MAX};
    set->bits[index] |= bits;
    for (int level = 0, levels = set->level_count; level < levels; level++, index /= RANK_FAN) {
        uint32_t *node = &set->counts[set->level_starts[level] + index - index % RANK_FAN];
        const uint32_t *later = &steps[RANK_FAN - 1 - index % RANK_FAN];
        for (int i = 0; i < RANK_FAN; i += 4)
            *(FourCounts *)&node[i] += *(const FourCounts *)&later[i] & count;
    }
}

static inline void rank_insert(RankSet *set, uint64_t number) {
    rank_insert_word(set, number / 64, UINT64_C(1) << number % 64, 1);
}
