// Each fault that is not saved discards more pages than it appends, so the FIFO never holds a whole
// group. It is kept as spans, oldest first, of which there are seldom more than two.
#include "sim/chunks.h"
#include "sim/group_swap.h"

#include <string.h>

struct ClassicSwap {
    const Layout *layout;
    GroupTrial *trial;
    uint64_t waiting;
    uint32_t span_count;
    Span spans[MAX_GROUP_SIZE]; // none is empty
};

ClassicSwap *classic_swap_new(Arena *arena, const Layout *layout, GroupTrial *trial) {
    ClassicSwap *swap = ARENA_NEW(arena, ClassicSwap, 1);
    swap->layout = layout;
    swap->trial = trial;
    return swap;
}

// Puts the pages of `span` other than `position` in place of `replaced` spans from `index` on.
static inline void splice_without(ClassicSwap *swap, uint32_t index, uint32_t replaced, Span span,
                                  uint64_t position) {
    Span below = {span.first, position - span.first};
    Span above = {position + 1, span.length - below.length - 1};
    uint32_t added = !!below.length + !!above.length, later = swap->span_count - index - replaced;
    Span *at = &swap->spans[index];
    if (later)
        memmove(at + added, at + replaced, later * sizeof *at);
    if (below.length)
        *at++ = below;
    if (above.length)
        *at = above;
    swap->span_count += added - replaced;
}

// Returns how many pages were ahead of it, or -1 if it was not waiting.
static inline int64_t take(ClassicSwap *swap, uint64_t position) {
    uint64_t ahead = 0;
    for (uint32_t i = 0; i < swap->span_count; i++) {
        Span span = swap->spans[i];
        if (position - span.first < span.length) {
            splice_without(swap, i, 1, span, position);
            swap->waiting--;
            return ahead + (position - span.first);
        }
        ahead += span.length;
    }
    return -1;
}

static inline void discard_oldest(ClassicSwap *swap, uint64_t count) {
    if (count >= swap->waiting) {
        swap->waiting = swap->span_count = 0;
        return;
    }
    swap->waiting -= count;
    Span *kept = swap->spans;
    for (; count >= kept->length; kept++, swap->span_count--)
        count -= kept->length;
    *kept = (Span){kept->first + count, kept->length - count};
    memmove(swap->spans, kept, swap->span_count * sizeof *kept);
}

void classic_swap_feed(ClassicSwap *swap, const uint32_t *pages, uint32_t count) {
    GroupResult *result = &swap->trial->result;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(swap->layout->places, pages, i, count);
        Place place = swap->layout->places[pages[i]];
        uint32_t region = swap->layout->extents[place.extent].region;
        GroupCounts *counts = &result->regions[region];
        int64_t ahead = take(swap, place.position);
        counts->faults++;
        if (ahead >= 0) {
            counts->saved++;
            result->ahead += ahead;
        } else {
            Group group = swap->trial->groups[region];
            Span span = {place.position - group.before, MAX(group.size, 1)};
            discard_oldest(swap, span.length);
            splice_without(swap, swap->span_count, 0, span, place.position);
            swap->waiting += span.length - 1;
            counts->prepaged += span.length - 1;
        }
        result->occupancy += swap->waiting;
    }
}
