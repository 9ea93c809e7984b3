#pragma once

#include "decode/batch.h"

// In a loop over a batch, starts to load what an array by page holds for a coming record.
#define LOAD_AHEAD(array, batch, i)                                                                \
    __builtin_prefetch(&(array)[(batch)->page[MIN((i) + 32, (batch)->count - 1)]])
