// Belady's rule: evict the page whose next use is furthest away.
//
// A resident page is known here only by the time of its next use, so memory is a set of times: the
// reference at time t hits if t is in the set, and eviction removes the set's maximum. The set is
// a bitmap, under summary bitmaps with a bit for each word below that is not empty. Times that
// have passed stay in it, because a later one is always the maximum. Pages that are never used
// again go first, and need only be counted.
#include "sim/policy.h"

enum { MAX_LEVELS = 6 }; // 64^6 exceeds any uint32_t

typedef struct {
    uint64_t *levels[MAX_LEVELS];
    int level_count;
    uint32_t now;
    uint32_t spare_frames; // empty, or holding a page that is never used again
} Opt;

void opt_next_uses(uint32_t *string, uint32_t length, uint32_t page_count) {
    g_autoptr(Arena) arena = arena_new();
    uint32_t *next_use = ARENA_NEW(arena, uint32_t, page_count);
    for (uint32_t time = length; time-- > 0;) {
        uint32_t page = string[time];
        string[time] = next_use[page];
        next_use[page] = time;
    }
}

static void *create(Arena *arena, uint32_t length, uint32_t frames) {
    Opt *opt = ARENA_NEW(arena, Opt, 1);
    opt->spare_frames = frames;
    size_t words = length;
    do {
        words = (words + 63) / 64;
        opt->levels[opt->level_count++] = ARENA_NEW(arena, uint64_t, words);
    } while (words > 1);
    return opt;
}

static inline void insert(Opt *opt, uint32_t time) {
    for (int level = 0; level < opt->level_count; level++, time /= 64)
        opt->levels[level][time / 64] |= UINT64_C(1) << time % 64;
}

static inline void remove_maximum(Opt *opt) {
    uint32_t time = 0;
    for (int level = opt->level_count - 1; level >= 0; level--)
        time = time * 64 + 63 - __builtin_clzll(opt->levels[level][time]);
    uint64_t emptied = 1;
    for (int level = 0; level < opt->level_count; level++, time /= 64)
        emptied = !(opt->levels[level][time / 64] ^= emptied << time % 64);
}

static uint32_t feed(void *state, const uint32_t *next_uses, uint32_t count) {
    Opt opt = *(Opt *)state;
    uint32_t misses = 0;
    for (uint32_t i = 0; i < count; i++, opt.now++) {
        __builtin_prefetch(&opt.levels[0][next_uses[MIN(i + 16, count - 1)] / 64]);
        if (!(opt.levels[0][opt.now / 64] >> opt.now % 64 & 1)) {
            misses++;
            if (opt.spare_frames)
                opt.spare_frames--;
            else
                remove_maximum(&opt);
        }
        if (next_uses[i])
            insert(&opt, next_uses[i]);
        else
            opt.spare_frames++;
    }
    *(Opt *)state = opt;
    return misses;
}

const Policy opt_policy = {true, create, feed};
