#include "decode/idmap.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>

void idmap_clear(IdMap *map) {
    g_free(map->slots);
    *map = (IdMap){0};
}

// In a large map nearly every look-up would otherwise miss the TLB.
static void prefer_huge_pages(void *memory, size_t size) {
    const size_t huge = 2 << 20, skipped = -(uintptr_t)memory % huge;
    if (size >= 4 * huge)
        madvise((char *)memory + skipped, (size - skipped) / huge * huge, MADV_HUGEPAGE);
}

void idmap_grow(IdMap *map) {
    IdMap grown = {.capacity = MAX(map->capacity * 2, 16), .count = map->count};
    grown.slots = g_new(IdSlot, grown.capacity);
    prefer_huge_pages(grown.slots, grown.capacity * sizeof(IdSlot));
    memset(grown.slots, 0xff, grown.capacity * sizeof(IdSlot));
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].id != IDMAP_NONE)
            *idmap_probe(&grown, map->slots[i].key) = map->slots[i];
    g_free(map->slots);
    *map = grown;
}
