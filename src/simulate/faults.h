// The faults among a trace's references, for models that read pages ahead of need. Several models
// can be fed from one Faults, also at once.
#pragma once

#include "src/simulate/references.h"

typedef struct {
    ReferenceString string;
    uint64_t frames;
    uint64_t count;
    Census census;
    GArray *kept; // what faults_feed() gives, unless that is too much to keep
} Faults;

#define UNTIL_PAGED_OUT 0
#define NEVER_EVICTED UINT64_MAX

// A page is resident while an LRU of `frames` pages holds it, or else until its `out` record.
// Counts the faults; with `keep`, also saves later passes their work if it can.
Faults *faults_new(const Query *query, uint64_t frames, bool keep, GError **error);
void faults_free(Faults *faults);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Faults, faults_free)

// Gives what residency_filter() does.
bool faults_feed(const Faults *faults, Consumer *consume, void *state, GError **error);
