// PTRAC's group swap: what reading neighbours along with a faulting page would save.
#pragma once

#include "sim/pages.h"

enum { MAX_GROUP_SIZE = 512 };

typedef struct {
    uint32_t size;   // the faulting page included; 0 for a region with no group
    uint32_t before; // how many of them lie below it
} Group;

typedef struct {
    uint64_t faults, prepaged, saved;
} GroupCounts;

typedef struct {
    GroupCounts *regions; // the caller's, with a zeroed entry for each region of the layout
    uint64_t occupancy;   // the waiting pages after each fault, summed
    uint64_t ahead;       // the pages ahead of each saved one, summed
} GroupResult;

typedef struct {
    const Group *groups; // by region
    bool counts_ahead;
    GroupResult result; // added to as a model is fed
} GroupTrial;

// Which pages are resident does not depend on the groups, so many trials share that work.
typedef struct GroupSwap GroupSwap;
GroupSwap *group_swap_new(Arena *arena, const Layout *layout, uint64_t fifo, GroupTrial *trials,
                          unsigned trial_count);
// Takes what residency_filter() gives.
void group_swap_feed(GroupSwap *swap, const uint32_t *changes, uint32_t count);

// PTRAC's own arithmetic, in which every reference is a fault and the FIFO's size plays no part.
typedef struct ClassicSwap ClassicSwap;
ClassicSwap *classic_swap_new(Arena *arena, const Layout *layout, GroupTrial *trial);
void classic_swap_feed(ClassicSwap *swap, const uint32_t *pages, uint32_t count);
