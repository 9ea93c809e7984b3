#include "sim/rank.h"

#include <string.h>

static void allocate(RankSet *set, Arena *arena, size_t words) {
    arena_release(arena, set->bits);
    arena_release(arena, set->counts);
    *set = (RankSet){.bits = ARENA_NEW(arena, uint64_t, words), .words = words};
    for (size_t nodes = words; nodes > 1; set->level_count++) {
        nodes = (nodes + RANK_FAN - 1) / RANK_FAN;
        set->level_starts[set->level_count + 1] =
            set->level_starts[set->level_count] + nodes * RANK_FAN;
    }
    set->counts = ARENA_NEW(arena, uint32_t, set->level_starts[set->level_count]);
}

void rank_reset(RankSet *set, Arena *arena, uint64_t limit) {
    size_t words = limit / 64 + 1;
    if (words != set->words) {
        allocate(set, arena, words);
        return;
    }
    memset(set->bits, 0, words * sizeof *set->bits);
    memset(set->counts, 0, set->level_starts[set->level_count] * sizeof *set->counts);
}
