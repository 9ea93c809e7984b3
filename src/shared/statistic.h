// The mean, deviation and extremes of some values, for `ptrace meter` and libptrac alike.
#pragma once

#include <stdint.h>

// All zeros has no values.
typedef struct {
    uint64_t count, least, most;
    double mean, squares; // the sum of the squared distances from the mean
} Statistic;

// Welford's method, which does not lose a small deviation beside a large mean.
static inline void statistic_add(Statistic *statistic, uint64_t value) {
    if (!statistic->count || value < statistic->least)
        statistic->least = value;
    if (value > statistic->most)
        statistic->most = value;
    double distance = (double)value - statistic->mean;
    statistic->mean += distance / (double)++statistic->count;
    statistic->squares += distance * ((double)value - statistic->mean);
}

// Of a sample, so with n - 1; 0 for fewer than two values. Heron's method finds the root, because
// libptrac may not link libm.
static inline double statistic_deviation(const Statistic *statistic) {
    double variance =
        statistic->count > 1 ? statistic->squares / (double)(statistic->count - 1) : 0;
    if (variance <= 0)
        return 0;
    for (double root = variance + 1, next;; root = next)
        if ((next = (root + variance / root) / 2) >= root)
            return root;
}
