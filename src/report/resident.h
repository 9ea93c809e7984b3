// Follows which of the pages that were touched are still in memory.
#pragma once

#include "decode/scan.h"

typedef struct Resident Resident;

Resident *resident_new(const Trace *trace);
void resident_free(Resident *resident);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resident, resident_free)

// What resident_add() needs in a batch.
Columns resident_columns(const Trace *trace);
// Takes the records that have a page, oldest first.
void resident_add(Resident *resident, const Batch *batch, uint32_t i);
// The pages in memory just before `end`, with those of processes that ended after `start`.
uint64_t resident_count(Resident *resident, uint64_t start, uint64_t end);
