// `sim readahead` as data. It needs a trace with NEEDS_TOUCHES.
#pragma once

#include "sim/readahead.h"
#include "src/simulate/references.h"

typedef struct {
    uint32_t file;    // in TABLE_FILES; 0 for an imported string, which is taken for one file
    const char *path; // lasts as long as the trace
    ReadaheadCounts advised[ADVICE_COUNT]; // `touched` is the same in each
} FileReads;

// That of the disk on which the trace was recorded, or else Linux's default.
uint64_t default_readahead_kb(const Trace *trace);

// Gives a FileReads for each file that was touched, those with the most read first.
GArray *simulate_readahead(const Query *query, uint64_t readahead_kb, GError **error);
