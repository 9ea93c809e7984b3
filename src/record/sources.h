// The set of sources that one recording uses: the best that the kernel allows.
#pragma once

#include "src/record/source/source.h"

typedef struct {
    Source *faults; // its count is the kernel's count of faults
    Source *sideband;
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
// Whether the kernel dropped events other than faults.
bool sources_lost_maps(const Sources *sources);
