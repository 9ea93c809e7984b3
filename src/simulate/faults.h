// The faults among a trace's references, for models that read pages ahead of need.
#pragma once

#include "src/simulate/references.h"

#define UNTIL_PAGED_OUT 0
#define NEVER_EVICTED UINT64_MAX

typedef struct {
    Census census;
    uint64_t faults;
} FaultTotals;

typedef struct {
    const Query *query;
    uint64_t frames; // of the LRU that holds the resident pages, or one of the above
} Faults;

// Gives what residency_filter() does. `consume` or `totals` may be NULL. Several threads may do
// this at once.
bool faults_feed(const Faults *faults, Consumer *consume, void *state, FaultTotals *totals,
                 GError **error);
