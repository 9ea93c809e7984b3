#include "sim/group_swap.h"

#include "sim/prepager.h"

struct GroupSwap {
    const Layout *layout;
    const Group *groups;
    Prepager *prepager;
};

GroupSwap *group_swap_new(Arena *arena, const Layout *layout, const Group *groups, uint64_t fifo) {
    GroupSwap *swap = ARENA_NEW(arena, GroupSwap, 1);
    *swap = (GroupSwap){layout, groups, prepager_new(arena, fifo)};
    return swap;
}

static inline void fault(GroupSwap *swap, Place place, GroupResult *result) {
    const Extent *extent = &swap->layout->extents[place.extent];
    GroupCounts *counts = &result->regions[extent->region];
    Group group = swap->groups[extent->region];
    int64_t ahead = prepager_fault(swap->prepager, place.position);
    counts->faults++;
    if (ahead >= 0) {
        counts->saved++;
        result->ahead += ahead;
    } else if (group.size) {
        Span span =
            span_around(extent, place.position, group.before, group.size - 1 - group.before);
        counts->prepaged += prepager_offer(swap->prepager, span);
    }
    result->occupancy += prepager_waiting(swap->prepager);
}

void group_swap_feed(GroupSwap *swap, const uint32_t *changes, uint32_t count,
                     GroupResult *result) {
    const Place *places = swap->layout->places;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(places, changes, i, count);
        prepager_expect(swap->prepager,
                        places[changes[MIN(i + 8, count - 1)] & ~PAGE_LEAVES].position);
        Place place = places[changes[i] & ~PAGE_LEAVES];
        if (changes[i] & PAGE_LEAVES)
            prepager_evict(swap->prepager, place.position);
        else
            fault(swap, place, result);
    }
}
