// A map from 64-bit keys to 32-bit ids, for loops too hot for GHashTable.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define IDMAP_NONE UINT32_MAX

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t key;
    uint32_t id;
} IdSlot;

// All zeros is an empty map.
typedef struct {
    IdSlot *slots;
    size_t capacity, count;
} IdMap;

void idmap_clear(IdMap *map);
void idmap_grow(IdMap *map);

static inline size_t idmap_home(const IdMap *map, uint64_t key) {
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
    return (size_t)(((unsigned __int128)key * map->capacity) >> 64);
}

// Starts to fetch the key's slot, for a look-up that comes a little later.
static inline void idmap_prefetch(const IdMap *map, uint64_t key) {
    if (map->slots)
        __builtin_prefetch(map->slots + idmap_home(map, key));
}

// The key's slot, or the empty one where it belongs. The map must not be empty.
static inline IdSlot *idmap_probe(const IdMap *map, uint64_t key) {
    size_t at = idmap_home(map, key);
    while (map->slots[at].id != IDMAP_NONE && map->slots[at].key != key)
        at = at + 1 == map->capacity ? 0 : at + 1;
    return &map->slots[at];
}

static inline uint32_t idmap_find(const IdMap *map, uint64_t key) {
    return map->count ? idmap_probe(map, key)->id : IDMAP_NONE;
}

// Where the key's id is kept. If that holds IDMAP_NONE the key is new, and the caller must store
// an id there before using the map again.
static inline uint32_t *idmap_claim(IdMap *map, uint64_t key) {
    if (map->count * 3 >= map->capacity * 2)
        idmap_grow(map);
    IdSlot *slot = idmap_probe(map, key);
    if (slot->id == IDMAP_NONE) {
        slot->key = key;
        map->count++;
    }
    return &slot->id;
}

// Numbers the keys from 0, in the order in which they first come.
static inline uint32_t idmap_number(IdMap *map, uint64_t key) {
    uint32_t *id = idmap_claim(map, key);
    if (*id == IDMAP_NONE)
        *id = map->count - 1;
    return *id;
}
