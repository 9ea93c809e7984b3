#include "sim/queue.h"

#include <string.h>

// A compaction costs a step for each page, so it waits for several times as many pushes.
enum { SLOTS_PER_PAGE = 8, MIN_SLOTS = 1 << 12, FIRST_SLOT = 1 };

static uint32_t slots_for(uint64_t length) {
    return MIN(length * SLOTS_PER_PAGE + MIN_SLOTS, UINT32_MAX);
}

List list_new(Arena *arena, uint32_t *slots, uint32_t capacity) {
    uint32_t room = slots_for(capacity);
    return list_compacted(
        (List){slots, ARENA_NEW(arena, uint32_t, room), ARENA_NEW(arena, uint64_t, room / 64 + 1)});
}

List list_compacted(List list) {
    uint32_t length = list.length, end = FIRST_SLOT + length, limit = slots_for(length);
    for (uint32_t slot = FIRST_SLOT; slot < end; slot++)
        list.pages[slot] = list_pop(&list);
    for (uint32_t slot = FIRST_SLOT; slot < end; slot++) {
        LOOK_AHEAD(list.slots, list.pages, slot, end);
        list.slots[list.pages[slot]] = slot;
    }
    memset(list.live, 0xff, (limit / 64 + 1) * sizeof *list.live);
    list.live[0] <<= FIRST_SLOT;
    return (List){list.slots, list.pages, list.live, .tail = end, .limit = limit, .length = length};
}
