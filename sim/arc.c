// Megiddo and Modha's Adaptive Replacement Cache, under the paper's names. T1 holds the resident
// pages seen once lately and T2 those seen more often; B1 and B2 remember what each has evicted.
// A miss that B1 remembers raises T1's target size, and one that B2 remembers lowers it.
#include "sim/policy.h"
#include "sim/queue.h"

enum { NOWHERE, B1, B2, T1, T2, LIST_COUNT };

typedef struct {
    uint8_t *homes; // by page: the list that holds it
    List lists[LIST_COUNT];
    uint32_t frames;
    double target;
} Arc;

static void *create(Arena *arena, uint32_t page_count, uint32_t frames) {
    Arc *arc = ARENA_NEW(arena, Arc, 1);
    arc->homes = ARENA_NEW(arena, uint8_t, page_count);
    uint32_t *slots = ARENA_NEW(arena, uint32_t, page_count);
    for (int list = B1; list < LIST_COUNT; list++)
        arc->lists[list] = list_new(arena, slots, MIN(2 * frames, page_count));
    arc->frames = frames;
    return arc;
}

static inline void enter(Arc *arc, int list, uint32_t page) {
    arc->homes[page] = list;
    list_push(&arc->lists[list], page);
}

static inline void forget_oldest(Arc *arc, int list) {
    arc->homes[list_pop(&arc->lists[list])] = NOWHERE;
}

static inline void replace(Arc *arc, bool found_in_b2) {
    uint32_t t1 = arc->lists[T1].length;
    bool over_target = t1 > arc->target || (found_in_b2 && t1 == arc->target);
    if ((t1 && over_target) || !arc->lists[T2].length)
        enter(arc, B1, list_pop(&arc->lists[T1]));
    else
        enter(arc, B2, list_pop(&arc->lists[T2]));
}

static inline void adapt(Arc *arc, int found_in) {
    double b1 = arc->lists[B1].length, b2 = arc->lists[B2].length;
    double target = arc->target + (found_in == B1 ? MAX(b2 / b1, 1) : -MAX(b1 / b2, 1));
    arc->target = CLAMP(target, 0, arc->frames);
}

static inline void make_room_for_new_page(Arc *arc) {
    uint32_t t1 = arc->lists[T1].length, once = t1 + arc->lists[B1].length;
    uint32_t known = once + arc->lists[T2].length + arc->lists[B2].length;
    if (t1 == arc->frames) {
        forget_oldest(arc, T1);
    } else if (known >= arc->frames) {
        if (once == arc->frames)
            forget_oldest(arc, B1);
        else if (known == 2 * arc->frames)
            forget_oldest(arc, B2);
        replace(arc, false);
    }
}

static uint32_t feed(void *state, const uint32_t *pages, uint32_t count) {
    Arc arc = *(Arc *)state;
    uint32_t misses = 0;
    for (uint32_t i = 0; i < count; i++) {
        LOOK_AHEAD(arc.homes, pages, i, count);
        LOOK_AHEAD(arc.lists[T1].slots, pages, i, count);
        uint32_t page = pages[i];
        int home = arc.homes[page];
        misses += home < T1;
        if (home == NOWHERE) {
            make_room_for_new_page(&arc);
            enter(&arc, T1, page);
            continue;
        }
        if (home < T1) {
            adapt(&arc, home);
            replace(&arc, home == B2);
        }
        list_remove(&arc.lists[home], page);
        enter(&arc, T2, page);
    }
    *(Arc *)state = arc;
    return misses;
}

const Policy arc_policy = {false, create, feed};
