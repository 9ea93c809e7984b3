// A reference hits in every LRU memory that is at least as large as the page's depth: the number of
// distinct pages used since its last reference, itself included (Mattson et al., 1970).
//
// Each reference takes the next ticket, and its page's earlier ticket goes stale. The pages deeper
// than one are then the tickets below its own, less the stale ones among them, which a RankSet
// counts. When tickets run out the live ones are renumbered, so memory follows the distinct pages.
#include "sim/curve.h"

#include "sim/rank.h"

#include <string.h>

enum { TICKETS_PER_PAGE = 4, MIN_TICKETS = 1 << 14, STRETCH = 1 << 12 };

struct LruStack {
    Arena *arena;
    uint32_t *tickets; // by page, from 1; 0 if it has not been seen
    uint32_t *hits;    // by depth
    RankSet stale;
    uint32_t page_count, distinct, last_ticket, ticket_limit;
};

LruStack *lru_stack_new(Arena *arena, uint32_t page_count) {
    LruStack *stack = ARENA_NEW(arena, LruStack, 1);
    *stack = (LruStack){
        .arena = arena,
        .tickets = ARENA_NEW(arena, uint32_t, page_count),
        .hits = ARENA_NEW(arena, uint32_t, page_count + 1),
        .page_count = page_count,
        .ticket_limit = CLAMP((uint64_t)page_count * TICKETS_PER_PAGE, MIN_TICKETS, UINT32_MAX),
    };
    rank_reset(&stack->stale, arena, stack->ticket_limit);
    return stack;
}

static void renumber(LruStack *stack) {
    for (uint32_t page = 0; page < stack->page_count; page++)
        stack->tickets[page] -= rank_below(&stack->stale, stack->tickets[page]);
    stack->last_ticket = stack->distinct;
    rank_reset(&stack->stale, stack->arena, stack->ticket_limit);
}

// In three loops, so that each knows early what memory it will need. First references have depth 0.
static void feed_stretch(LruStack *stack, const uint32_t *pages, uint32_t count) {
    uint32_t earlier[STRETCH], depths[STRETCH], *tickets = stack->tickets;
    for (uint32_t i = 0, last = stack->last_ticket; i < count; i++) {
        LOOK_AHEAD(tickets, pages, i, count);
        earlier[i] = tickets[pages[i]];
        tickets[pages[i]] = ++last;
    }
    stack->last_ticket += count;

    RankSet stale = stack->stale;
    uint32_t distinct = stack->distinct;
    for (uint32_t i = 0; i < count; i++) {
        rank_prefetch(&stale, earlier[MIN(i + 16, count - 1)]);
        depths[i] = earlier[i] ? distinct - (earlier[i] - 1 - rank_below(&stale, earlier[i])) : 0;
        if (earlier[i])
            rank_insert(&stale, earlier[i]);
        else
            distinct++;
    }
    stack->distinct = distinct;

    for (uint32_t i = 0, *hits = stack->hits; i < count; i++) {
        LOOK_AHEAD(hits, depths, i, count);
        hits[depths[i]]++;
    }
}

void lru_stack_feed(LruStack *stack, const uint32_t *pages, uint32_t count) {
    for (uint32_t done = 0; done < count; done += STRETCH) {
        if (stack->ticket_limit - stack->last_ticket <= STRETCH)
            renumber(stack);
        feed_stretch(stack, pages + done, MIN(count - done, STRETCH));
    }
}

Curve lru_stack_finish(LruStack *stack) {
    uint32_t misses = stack->distinct;
    for (uint32_t frames = stack->distinct + 1; frames-- > 0;) {
        uint32_t hits = stack->hits[frames];
        stack->hits[frames] = misses;
        misses += hits;
    }
    return (Curve){stack->distinct, stack->hits};
}

uint64_t curve_frames_for(const Curve *curve, uint64_t least, uint64_t misses) {
    uint64_t frames = least;
    while (frames < curve->pages && curve->misses[frames] > misses)
        frames++;
    return frames;
}

// A fall counts if it removes one miss in this many, and is this many times the gain after it.
enum { NOTICEABLE = 50, SHARP = 4 };
// Below this size, thirds and halves are too coarse to judge by.
enum { LEAST_KNEE = 6 };

static uint64_t fall_to(const Curve *curve, uint64_t least, uint64_t frames) {
    return curve->misses[MAX(frames * 2 / 3, least)] - curve->misses[frames];
}

// 0 where there is no knee. Of neighbouring sizes, it is highest where the fall has just ended.
static double sharpness(const Curve *curve, uint64_t least, uint64_t frames) {
    uint64_t fall = fall_to(curve, least, frames);
    uint64_t after = curve->misses[frames] - curve_misses(curve, frames + (frames + 1) / 2);
    if (fall * NOTICEABLE < curve->misses[frames] || fall < after * SHARP)
        return 0;
    return (double)(fall - after) / (double)frames;
}

static unsigned add_knee(Knee *knees, unsigned count, Knee knee) {
    if (count == MAX_KNEES) {
        unsigned least = 0;
        for (unsigned i = 1; i < count; i++)
            least = knees[i].fall < knees[least].fall ? i : least;
        if (knees[least].fall >= knee.fall)
            return count;
        memmove(knees + least, knees + least + 1, (--count - least) * sizeof *knees);
    }
    knees[count] = knee;
    return count + 1;
}

unsigned curve_knees(const Curve *curve, uint64_t least, Knee knees[MAX_KNEES]) {
    unsigned count = 0;
    Knee candidate = {0};
    double sharpest = 0;
    for (uint64_t frames = MAX(least + 1, LEAST_KNEE); frames <= curve->pages; frames++) {
        double here = sharpness(curve, least, frames);
        if (here > sharpest) {
            sharpest = here;
            candidate = (Knee){frames, fall_to(curve, least, frames)};
        }
        // By now the candidate's own fall is out of view.
        if (sharpest > 0 && (frames * 2 / 3 >= candidate.frames || frames == curve->pages)) {
            count = add_knee(knees, count, candidate);
            sharpest = 0;
        }
    }
    return count;
}
