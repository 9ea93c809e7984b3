// Eviction policies over a trace, as data.
#pragma once

#include "sim/policy.h"
#include "src/simulate/references.h"

typedef struct {
    PolicyId policy;
    uint64_t memory_pages;
    uint64_t misses; // the result
} PolicyRun;

// Does one run or more, on all cores. On a sampled trace, the counts are scaled up.
bool simulate_policies(const Query *query, PolicyRun *runs, unsigned count, Census *census,
                       GError **error);
