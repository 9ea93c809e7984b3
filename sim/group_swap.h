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

// `groups` has an entry for each region. Both models add to `result` as they are fed.
typedef struct GroupSwap GroupSwap;
GroupSwap *group_swap_new(Arena *arena, const Layout *layout, const Group *groups, uint64_t fifo);
// Takes what residency_filter() gives.
void group_swap_feed(GroupSwap *swap, const uint32_t *changes, uint32_t count, GroupResult *result);

// PTRAC's own arithmetic, in which every reference is a fault and the FIFO's size plays no part.
typedef struct ClassicSwap ClassicSwap;
ClassicSwap *classic_swap_new(Arena *arena, const Layout *layout, const Group *groups);
void classic_swap_feed(ClassicSwap *swap, const uint32_t *pages, uint32_t count,
                       GroupResult *result);
