#include "sim/group_swap.h"

#include "sim/prepager.h"

struct GroupSwap {
    const Layout *layout;
    Chunks memory;
    GroupTrial *trials;
    Prepager **prepagers; // by trial
    unsigned trial_count;
};

GroupSwap *group_swap_new(Arena *arena, const Layout *layout, uint64_t fifo, GroupTrial *trials,
                          unsigned trial_count) {
    GroupSwap *swap = ARENA_NEW(arena, GroupSwap, 1);
    *swap = (GroupSwap){layout, chunks_new(arena), trials,
                        ARENA_NEW(arena, Prepager *, trial_count), trial_count};
    for (unsigned i = 0; i < trial_count; i++)
        swap->prepagers[i] = prepager_new(arena, fifo, trials[i].counts_ahead);
    return swap;
}

static inline void fault(GroupSwap *swap, unsigned trial, Place place) {
    const Extent *extent = &swap->layout->extents[place.extent];
    Prepager *prepager = swap->prepagers[trial];
    GroupResult *result = &swap->trials[trial].result;
    GroupCounts *counts = &result->regions[extent->region];
    Group group = swap->trials[trial].groups[extent->region];
    int64_t ahead = prepager_take(prepager, place.position);
    counts->faults++;
    if (ahead >= 0) {
        counts->saved++;
        result->ahead += ahead;
    } else if (group.size) {
        Span span =
            span_around(extent, place.position, group.before, group.size - 1 - group.before);
        counts->prepaged += prepager_offer(prepager, span, &swap->memory);
    }
    result->occupancy += prepager_waiting(prepager);
}

void group_swap_feed(GroupSwap *swap, const uint32_t *changes, uint32_t count) {
    const Place *places = swap->layout->places;
    for (uint32_t i = 0; i < count; i++) {
        chunks_look_ahead(&swap->memory, places, changes, i, count);
        Place place = places[changes[i] & ~PAGE_LEAVES];
        bool enters = !(changes[i] & PAGE_LEAVES);
        chunks_set_resident(&swap->memory, place.position, enters);
        for (unsigned trial = 0; enters && trial < swap->trial_count; trial++)
            fault(swap, trial, place);
    }
}
