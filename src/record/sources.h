// The set of sources that one recording uses: the best that the kernel allows.
#pragma once

#include "src/record/source/source.h"

typedef struct {
    Source *faults;
    Source *processes; // the one that follows them
    GError *refusal;   // why there are no perf events, if sweeps stand in for them
    GPtrArray *all;
    uint32_t traits;
    bool is_cramped;
} Sources;

// `wanted` names the source of faults, or is NULL for the best. Clear them whatever the result.
bool sources_open(Sources *sources, const Target *target, const char *wanted, GError **error);
void sources_clear(Sources *sources);

void sources_connect(Sources *sources, Intake *intake);
void sources_enable(Sources *sources, bool enable);
// Appends the names of the hooks, for people.
void sources_describe(const Sources *sources, GString *names);
// How many faults the kernel has counted, whether or not they found room; 0 if it counts none.
uint64_t sources_fault_count(const Sources *sources);
// How many samples, calls and context switches found no room.
uint64_t sources_lost_others(const Sources *sources);
// Whether all that they followed have ended.
bool sources_are_deserted(const Sources *sources);
// Whether the kernel dropped events other than faults.
bool sources_lost_maps(const Sources *sources);
