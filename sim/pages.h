// What every model works on: a reference string, fed in blocks of dense page ids, and for models
// that care about neighbours, a Layout that says where each page lies.
#pragma once

#include "sim/arena.h"

#include <stdbool.h>
#include <stdint.h>

// Where a model's header allows it, `PAGE_LEAVES | id` in a string says that the page left memory.
#define PAGE_LEAVES (UINT32_C(1) << 31)
// The most references in a string, and the most pages: the sum of two counts fits a uint32_t.
#define MAX_REFERENCES UINT32_C(2000000000)

// No model looks further than this from a page of the string.
#define MAX_REACH (UINT64_C(1) << 24)

// A mapping. All files and address spaces are laid out far apart on one line of page positions,
// so pages are neighbours exactly if their positions are. A position is aligned as its page is.
typedef struct {
    uint64_t first, length; // positions
    uint64_t origin;        // the position of page 0 of its file or address space
    uint32_t region;        // below Layout.region_count
    bool executable;
} Extent;

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t position;
    uint32_t extent;
} Place;

typedef struct {
    uint32_t page_count, extent_count, region_count;
    Place *places; // by page id
    Extent *extents;
} Layout;

static inline bool extent_holds(const Extent *extent, uint64_t position) {
    return position - extent->first < extent->length;
}

// Starts to load what a loop over `pages` will need a few turns after turn `i`.
#define LOOK_AHEAD(array, pages, i, count)                                                         \
    __builtin_prefetch(&(array)[(pages)[MIN((i) + 32, (count)-1)] & ~PAGE_LEAVES])
