#include "decode/idmap.h"

#include <glib.h>
#include <string.h>

void idmap_clear(IdMap *map) {
    g_free(map->slots);
    *map = (IdMap){0};
}

void idmap_grow(IdMap *map) {
    IdMap grown = {.capacity = MAX(map->capacity * 2, 16), .count = map->count};
    grown.slots = g_new(IdSlot, grown.capacity);
    memset(grown.slots, 0xff, grown.capacity * sizeof(IdSlot));
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].id != IDMAP_NONE)
            *idmap_probe(&grown, map->slots[i].key) = map->slots[i];
    g_free(map->slots);
    *map = grown;
}
