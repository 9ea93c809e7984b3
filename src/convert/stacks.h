// Records counted by stack: what flame graphs and profiles are drawn from.
#pragma once

#include "src/report/report.h"

typedef struct {
    StringId process; // its name, so that the runs of one program merge
    uint32_t region, stack;
    EventKind event;
    uint64_t records, major, duration;
} StackCount;

// StackCounts in the order of first appearance. Page-ins that nobody faulted on are left out,
// unless the filter asks for them.
GArray *stacks_count(const Query *query, GError **error);

// The events to draw where a format has room for one count, as bits 1 << EventKind: those that the
// filter names, or else the first present of samples, page-ins and calls.
uint32_t stacks_main_events(const GArray *counts, const Filter *filter);

// Every stack is written out whole, so a deep recursion would cost its depth squared. A stack of
// more frames than this keeps its outermost ones and its innermost.
enum { MOST_EXPORTED_FRAMES = 512 };
// For each frame, the next one outwards that such a stack keeps, or 0. The caller frees it.
uint32_t *kept_outer_frames(const Tables *tables);
// "[unknown]" for function 0.
const char *function_name(const Tables *tables, uint32_t function);
