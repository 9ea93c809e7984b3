// Eviction policies. Memory starts empty, and a page is evicted before the new one enters.
//
// To add one: write a file that defines its Policy, list it in FOR_EACH_POLICY, and give it a
// naive twin in tests/unit/policies.c.
#pragma once

#include "sim/pages.h"

typedef struct {
    // It needs the future: it is fed the string as opt_next_uses() leaves it, and is created with
    // the string's length for a page count.
    bool clairvoyant;
    void *(*create)(Arena *arena, uint32_t page_count, uint32_t frames);  // through policy_create()
    uint32_t (*feed)(void *state, const uint32_t *pages, uint32_t count); // returns the misses
} Policy;

// X(name, summary)
#define FOR_EACH_POLICY(X)                                                                         \
    X(fifo, "Misses when the oldest page is evicted")                                              \
    X(lru, "Misses when the least recently used page is evicted")                                  \
    X(clock, "Misses under CLOCK: FIFO with a second chance")                                      \
    X(sieve, "Misses under SIEVE: a hand that evicts pages in place")                              \
    X(s3fifo, "Misses under S3-FIFO: a small, a main and a ghost queue")                           \
    X(arc, "Misses under ARC, which balances recency and frequency")                               \
    X(opt, "The fewest misses possible, by Belady's rule")

#define DECLARE_POLICY(name, summary) extern const Policy name##_policy;
FOR_EACH_POLICY(DECLARE_POLICY)
#undef DECLARE_POLICY

#define POLICY_ID(name, summary) POLICY_##name,
typedef enum { FOR_EACH_POLICY(POLICY_ID) POLICY_COUNT } PolicyId;
#undef POLICY_ID

extern const Policy *const policies[POLICY_COUNT];
extern const char *const policy_names[]; // ends with NULL

// Frames that could never be filled cost nothing.
static inline uint32_t usable_frames(uint64_t frames, uint32_t page_count) {
    return MAX(MIN(frames, page_count), 1);
}

static inline void *policy_create(const Policy *policy, Arena *arena, uint32_t page_count,
                                  uint64_t frames) {
    return policy->create(arena, page_count, usable_frames(frames, page_count));
}

// Replaces each id by the index of that page's next reference, or by 0 where there is none.
void opt_next_uses(uint32_t *string, uint32_t length, uint32_t page_count);
