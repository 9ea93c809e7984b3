// What Linux reads from disk for faults on mapped files that start cold. Nothing is evicted.
#pragma once

#include "sim/pages.h"

typedef enum { ADVICE_NORMAL, ADVICE_RANDOM, ADVICE_SEQUENTIAL, ADVICE_COUNT } MapAdvice;
extern const char *const map_advice_names[]; // ends with NULL

enum { MAX_READAHEAD_PAGES = 1 << 14 };

// Each region of the layout is one file.
typedef struct {
    bool is_skipped;
    bool is_loaded; // a program or library, whose header is read before it is mapped
    uint64_t pages; // its length, or 0 if that is not known
} ReadaheadFile;

typedef struct {
    uint64_t touched, read; // pages
    uint64_t major_faults;
} ReadaheadCounts;

typedef struct Readahead Readahead;

// `window` is read_ahead_kb, in pages.
Readahead *readahead_new(Arena *arena, const Layout *layout, const ReadaheadFile *files,
                         MapAdvice advice, uint32_t window);
// Takes what residency_filter() gives, and adds to the counts of each file, which start as zeros.
void readahead_feed(Readahead *readahead, const uint32_t *changes, uint32_t count,
                    ReadaheadCounts *files);
