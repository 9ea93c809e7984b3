// A filter worked out against one trace: each name is matched once, not once for each record.
#pragma once

#include "decode/batch.h"
#include "decode/error.h"
#include "decode/filter.h"
#include "decode/record_block.h"

typedef struct {
    uint32_t events, flags, no_flags;
    uint64_t since, until;
    bool *mappings, *tasks, *stacks; // which ids pass; NULL if all do
} Selection;

// Leaves `last` to the caller. Clear the selection afterwards, whatever the result.
bool selection_init(Selection *selection, const Tables *tables, const Filter *filter,
                    GError **error);
void selection_clear(Selection *selection);

// Whether any record of such a block could pass.
bool selection_may_pass(const Selection *selection, const BlockSummary *block);
// The columns needed to judge such a block's records; none if all pass. NULL is any block.
Columns selection_needs(const Selection *selection, const BlockSummary *block);
// Stores the positions, from `first` on, that pass the tests on `columns`; returns their count.
uint32_t selection_apply(const Selection *selection, Columns columns, const Batch *batch,
                         uint32_t first, uint32_t *kept);
