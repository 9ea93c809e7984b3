// The FIFO in which pages that were read ahead of need wait for their fault.
#pragma once

#include "sim/chunks.h"

typedef struct Prepager Prepager;

Prepager *prepager_new(Arena *arena, uint64_t capacity, bool counts_ahead);
uint64_t prepager_waiting(const Prepager *prepager);

// Appends, in rising order, the span's pages that are neither resident in `memory` nor waiting.
// Each that overflows the FIFO pushes out the oldest. Returns how many were appended.
uint32_t prepager_offer(Prepager *prepager, Span span, const Chunks *memory);
// Returns -1 unless the page is waiting. If it is, takes it out, and returns how many pages were
// ahead of it, or 0 without `counts_ahead`.
int64_t prepager_take(Prepager *prepager, uint64_t position);
