// A histogram of distances in powers of two: 0, 1, 2-3, 4-7 and so on.
#pragma once

#include "src/base/table.h"

enum { DISTANCE_BUCKETS = 65 };

typedef struct {
    uint64_t counts[DISTANCE_BUCKETS];
} Distances;

static inline unsigned distance_bucket(uint64_t distance) {
    return distance ? 64 - __builtin_clzll(distance) : 0;
}

static inline uint64_t bucket_least(unsigned bucket) {
    return bucket ? 1ULL << (bucket - 1) : 0;
}

static inline uint64_t bucket_most(unsigned bucket) {
    return bucket ? 2 * bucket_least(bucket) - 1 : 0;
}

// "1" or "1,024-2,047".
char *bucket_name(unsigned bucket);

uint64_t distances_total(const Distances *distances);
// Counts, shares and cumulative shares, from the first bucket in use to the last.
void distances_write(const Distances *distances, Output *output, const char *name);
