// The FIFO in which pages that were read ahead of need wait for their fault.
#pragma once

#include "sim/chunks.h"

typedef struct Prepager Prepager;

Prepager *prepager_new(Arena *arena, uint64_t capacity);
uint64_t prepager_waiting(const Prepager *prepager);

// Appends, in rising order, the span's pages that are neither resident nor waiting. Each that
// overflows the FIFO pushes out the oldest. Returns how many were appended.
uint32_t prepager_offer(Prepager *prepager, Span span);

// Makes the page resident. If it was waiting, takes it out and returns how many pages were ahead
// of it; otherwise returns -1.
int64_t prepager_fault(Prepager *prepager, uint64_t position);
void prepager_evict(Prepager *prepager, uint64_t position);

// Starts to load what a coming fault or eviction will need.
void prepager_expect(const Prepager *prepager, uint64_t position);
