// Sorts millions of things by a number, several times as fast as comparing them would.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t key;
    uint32_t id;
} Keyed;

// The lowest key first. Equal keys keep their order, so sort by the lesser of two keys first.
void sort_by_key(Keyed *entries, size_t count);
