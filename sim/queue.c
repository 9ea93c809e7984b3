#include "sim/queue.h"

// A compaction costs a step for each page, so it waits for several times as many pushes.
enum { SLOTS_PER_PAGE = 8, MIN_SLOTS = 1 << 12, FIRST_SLOT = 1 };

static uint32_t slots_for(uint64_t length) {
    return MIN(length * SLOTS_PER_PAGE + MIN_SLOTS, UINT32_MAX);
}

List list_new(Arena *arena, uint32_t *slots, uint32_t capacity) {
    uint32_t room = slots_for(capacity);
    return (List){.slots = slots,
                  .pages = ARENA_NEW(arena, uint32_t, room),
                  .live = ARENA_NEW(arena, uint64_t, room / 64 + 1),
                  .tail = FIRST_SLOT,
                  .limit = slots_for(0)};
}

List list_compacted(List list) {
    uint32_t end = FIRST_SLOT + list.length;
    for (uint32_t slot = FIRST_SLOT; slot < end; slot++)
        list.pages[slot] = list_pop(&list);
    list = (List){list.slots, list.pages, list.live, .tail = FIRST_SLOT,
                  .limit = slots_for(end - FIRST_SLOT)};
    for (uint32_t slot = FIRST_SLOT; slot < end; slot++) {
        LOOK_AHEAD(list.slots, list.pages, slot, end);
        list_push(&list, list.pages[slot]);
    }
    return list;
}
