// The faults among a trace's references, for models that read pages ahead of need.
#pragma once

#include "src/simulate/references.h"

#define UNTIL_PAGED_OUT 0
#define NEVER_EVICTED UINT64_MAX

typedef struct {
    Census census;
    uint64_t faults;
} FaultTotals;

// Set the first two members, and leave the rest zero.
typedef struct {
    const Query *query;
    uint64_t frames; // of the LRU that holds the resident pages, or one of the above
    GArray *kept;
    FaultTotals totals; // after faults_keep()
} Faults;

// One pass that saves later ones their work, unless the faults are too many to keep.
bool faults_keep(Faults *faults, GError **error);
void faults_clear(Faults *faults);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Faults, faults_clear)

// Gives what residency_filter() does. `consume` or `totals` may be NULL. Several threads may do
// this at once.
bool faults_feed(const Faults *faults, Consumer *consume, void *state, FaultTotals *totals,
                 GError **error);
