// The pages that were touched in each window of time, in all and by region.
#pragma once

#include "src/report/report.h"

typedef struct {
    uint64_t start, end;
    StringId mark;
    uint64_t references, touched, resident;
    uint64_t reused; // touched in an earlier window too
} Window;

typedef struct {
    uint32_t region;
    uint32_t window; // the one that `touched` counts
    uint64_t touched, peak, sum, pages;
    bool is_left_out;
} RegionUse;

typedef struct {
    const Tables *tables;
    GArray *windows;
    GArray *regions; // RegionUse, by Region
} WorkingSet;

// Fills in the windows, of which the caller gives the times, and drops the empty ones at each end.
bool working_set_measure(WorkingSet *set, const Query *query, GError **error);
void working_set_clear(WorkingSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WorkingSet, working_set_clear)

static inline Window *window_at(const WorkingSet *set, uint32_t index) {
    return &g_array_index(set->windows, Window, index);
}
