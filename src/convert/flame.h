// Stacks merged by name into the tree that a flame graph shows: all, then processes, then
// functions from the outermost in.
#pragma once

#include "src/convert/stacks.h"

typedef struct {
    uint32_t parent; // always a lower index; the root, at 0, is its own
    const char *name;
    bool is_runtime;
    uint64_t own, total;
} FlameNode;

// FlameNodes for the records whose event is in `events`. The names are the tables'.
GArray *flame_build(const Tables *tables, const GArray *counts, uint32_t events);
