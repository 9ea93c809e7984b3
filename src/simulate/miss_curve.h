// `sim curve` as data. Sizes are in pages; on a sampled trace, they and the counts are scaled up.
#pragma once

#include "sim/curve.h"
#include "src/simulate/references.h"

typedef struct {
    Census census;
    uint64_t least_pages;  // the curve holds from here up: the trace's window hid what lies below
    uint64_t enough_pages; // the least memory with misses within ENOUGH_PERCENT of the fewest
    unsigned knee_count;
    uint64_t knee_pages[MAX_KNEES]; // rising
    GPtrArray *left_out;            // names of the regions with memory whose re-use was not watched
    uint64_t left_out_pages;
    // The rest is for miss_curve.c.
    Arena *arena;
    Curve curve;
    uint64_t scale;
} MissCurve;

enum { ENOUGH_PERCENT = 5 };

// Refuses a trace without re-use, and says how to record one.
MissCurve *miss_curve_new(const Query *query, GError **error);
void miss_curve_free(MissCurve *curve);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MissCurve, miss_curve_free)

uint64_t miss_curve_at(const MissCurve *curve, uint64_t memory_pages);

// Sizes to plot, as rising uint64_t: the knees, the ends, and so many to each doubling.
GArray *miss_curve_sizes(const MissCurve *curve, unsigned per_doubling);
