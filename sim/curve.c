// A reference hits in every LRU memory that is at least as large as the page's depth: the number of
// distinct pages used since its last reference, itself included (Mattson et al., 1970).
//
// Each reference takes the next ticket, and its page's earlier ticket goes stale. The pages deeper
// than one are then the tickets below its own, less the stale ones among them, which a RankSet
// counts. When tickets run out the live ones are renumbered, so memory follows the distinct pages.
//
// Most of a real program's references are to pages that it has only just used. So the newest
// tickets' stale bits stay out of the RankSet, in one word, where a depth is one count of bits.
#include "sim/curve.h"

#include "sim/rank.h"

#include <string.h>

enum { TICKETS_PER_PAGE = 4, MIN_TICKETS = 1 << 16, FIRST_TICKET = 64, STRETCH = 1 << 12 };

enum { HALF_WORD = 32 };

struct LruStack {
    Arena *arena;
    uint32_t *tickets; // by page; 0 if it has not been seen
    uint32_t *hits;    // by depth; first references have depth 0
    RankSet stale;
    uint64_t newly_stale; // a bit for each ticket from first_recent()
    uint32_t page_count, distinct, next_ticket, ticket_limit;
};

LruStack *lru_stack_new(Arena *arena, uint32_t page_count) {
    LruStack *stack = ARENA_NEW(arena, LruStack, 1);
    *stack = (LruStack){
        .arena = arena,
        .tickets = ARENA_NEW(arena, uint32_t, page_count),
        .hits = ARENA_NEW(arena, uint32_t, page_count + 1),
        .page_count = page_count,
        .next_ticket = FIRST_TICKET,
        .ticket_limit = CLAMP((uint64_t)page_count * TICKETS_PER_PAGE, MIN_TICKETS, UINT32_MAX),
    };
    rank_reset(&stack->stale, arena, stack->ticket_limit);
    return stack;
}

static inline uint32_t first_recent(const LruStack *stack) {
    return stack->next_ticket / HALF_WORD * HALF_WORD - HALF_WORD;
}

// Moves the older half of `newly_stale`, which begins at `ticket`, into the RankSet.
static inline void retire(LruStack *stack, uint32_t ticket) {
    uint64_t bits = (uint32_t)stack->newly_stale;
    rank_insert_word(&stack->stale, ticket / 64, bits << ticket % 64, count_bits(bits));
    stack->newly_stale >>= HALF_WORD;
}

static void renumber(LruStack *stack) {
    retire(stack, first_recent(stack));
    retire(stack, first_recent(stack) + HALF_WORD);
    for (uint32_t page = 0; page < stack->page_count; page++)
        stack->tickets[page] -= rank_below(&stack->stale, stack->tickets[page]);
    stack->next_ticket = FIRST_TICKET + stack->distinct;
    rank_reset(&stack->stale, stack->arena, stack->ticket_limit);
}

// A loop gives up tickets in a row. They all have the same pages below them, and enter the RankSet
// together.
typedef struct {
    uint32_t first, length; // within one word
    uint32_t deeper;
} Run;

static inline void end_run(LruStack *stack, Run run) {
    uint64_t bits = UINT64_MAX >> (64 - run.length) << run.first % 64;
    rank_insert_word(&stack->stale, run.first / 64, bits, run.length);
}

// Makes a page's earlier ticket stale, and returns its depth.
static inline uint32_t give_up(LruStack *stack, Run *run, uint32_t ticket) {
    if (ticket >= first_recent(stack)) {
        uint32_t bit = ticket - first_recent(stack);
        uint32_t stale_since = count_bits(stack->newly_stale >> bit);
        stack->newly_stale |= UINT64_C(1) << bit;
        return stack->next_ticket - ticket - stale_since;
    }
    if (!ticket) {
        stack->distinct++;
        return 0;
    }
    if (ticket != run->first + run->length || ticket % 64 == 0) {
        if (run->length)
            end_run(stack, *run);
        *run = (Run){ticket, 0, ticket - FIRST_TICKET - rank_below(&stack->stale, ticket)};
    }
    run->length++;
    return stack->distinct - run->deeper;
}

// In three loops, so that each knows early what memory it will need.
static void feed_stretch(LruStack *shared, const uint32_t *pages, uint32_t count) {
    LruStack stack = *shared;
    uint32_t earlier[STRETCH], depths[STRETCH];
    Run run = {0};
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(stack.tickets, pages, i, count);
        earlier[i] = stack.tickets[pages[i]];
        stack.tickets[pages[i]] = stack.next_ticket + i;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (earlier[i] < first_recent(&stack))
            rank_prefetch(&stack.stale, earlier[MIN(i + 16, count - 1)]);
        depths[i] = give_up(&stack, &run, earlier[i]);
        if (++stack.next_ticket % HALF_WORD == 0)
            retire(&stack, first_recent(&stack) - HALF_WORD);
    }
    if (run.length)
        end_run(&stack, run);
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(stack.hits, depths, i, count);
        stack.hits[depths[i]]++;
    }
    *shared = stack;
}

void lru_stack_feed(LruStack *stack, const uint32_t *pages, uint32_t count) {
    for (uint32_t done = 0; done < count; done += STRETCH) {
        if (stack->ticket_limit - stack->next_ticket <= STRETCH)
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
