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

// Replaces the contents of `frames` with the stack's frame ids, innermost first.
void stack_frames(const Tables *tables, uint32_t stack, GArray *frames);
// "[unknown]" for function 0.
const char *function_name(const Tables *tables, uint32_t function);
