// `sim huge-pages` as data.
#pragma once

#include "sim/huge_pages.h"
#include "src/simulate/references.h"

typedef enum { HUGE_16K, HUGE_64K, HUGE_2M, HUGE_SIZE_COUNT } HugeSize;

typedef struct {
    const char *region;                // lasts as long as the trace
    HugeCounts sizes[HUGE_SIZE_COUNT]; // `faults` is the same in each
} HugeRegion;

// Gives a HugeRegion for each region with a fault, those with the most first.
GArray *simulate_huge_pages(const Query *query, GError **error);
