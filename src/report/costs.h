// Calls, time, samples and faults, added up for each frame: what every view of the call tree shows.
#pragma once

#include "src/report/report.h"

typedef enum {
    COST_CALLS,
    COST_REAL, // nanoseconds, as is the next
    COST_RUN,  // on a CPU; from the samples where calls were not traced
    COST_SAMPLES,
    COST_PAGE_INS,
    COST_MAJOR,
    COST_HOOKS, // entries and exits whose overhead was taken off the times
    COST_COUNT,
} CostKind;

typedef struct {
    uint64_t of[COST_COUNT];
} Cost;

static inline void cost_add(Cost *sum, const Cost *cost) {
    for (CostKind kind = 0; kind < COST_COUNT; kind++)
        sum->of[kind] += cost->of[kind];
}

typedef struct {
    uint32_t task; // 0 unless by thread
    uint32_t frame;
    Cost cost; // without that of the frames within it
} FrameCost;

// The FrameCosts that are not all zero.
GArray *frame_costs(const Query *query, bool by_thread, GError **error);

// The events that best show where a trace's program was, as bits 1 << EventKind: those that the
// filter names, or else its samples, its calls or its page-ins.
uint32_t main_events(const Query *query);
