// Predictors of the next faults. What they predict waits in a FIFO, as in a group swap.
#pragma once

#include "sim/pages.h"

typedef enum {
    PREDICT_NEXT,      // the pages above the fault
    PREDICT_STRIDE,    // more steps like the last ones in the same mapping
    PREDICT_SUCCESSOR, // the page that most often followed this one, then its successor...
    PREDICTOR_COUNT,
} Predictor;

extern const char *const predictor_names[]; // ends with NULL

enum { MAX_DEPTH = 256, SUCCESSORS_KEPT = 3 };

typedef struct {
    uint64_t depth;       // the most pages predicted at one fault
    uint64_t min_samples; // equal steps in a row, or transitions from a page, before predicting
    double confidence;    // the least probability of a predicted successor
    uint64_t fifo;
    // Whether it is fed what residency_filter() gives. If not, every reference is a fault.
    bool tracks_residency;
} PrefetchSettings;

typedef struct {
    uint64_t faults, prefetched, used;
} PrefetchCounts;

typedef struct Prefetcher Prefetcher;

Prefetcher *prefetcher_new(Arena *arena, const Layout *layout, Predictor predictor,
                           const PrefetchSettings *settings);
void prefetcher_feed(Prefetcher *prefetcher, const uint32_t *pages, uint32_t count);
PrefetchCounts prefetcher_counts(const Prefetcher *prefetcher);
