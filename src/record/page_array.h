// A 32-bit cell for each page of a sparse range, such as an address space. Cells start as zero.
#pragma once

#include "decode/idmap.h"

#include <glib.h>
#include <stdbool.h>

enum { CHUNK_PAGES = 64 };

typedef struct {
    uint64_t first;
    uint32_t cells[CHUNK_PAGES];
} PageChunk;

// All zeros is an empty array.
typedef struct {
    IdMap chunk_ids;
    GPtrArray *chunks;
    PageChunk *recent;
} PageArray;

void page_array_clear(PageArray *array);
PageChunk *page_array_chunk(PageArray *array, uint64_t page);

static inline uint32_t *page_array_cell(PageArray *array, uint64_t page) {
    if (!array->recent || page - array->recent->first >= CHUNK_PAGES)
        array->recent = page_array_chunk(array, page);
    return &array->recent->cells[page % CHUNK_PAGES];
}

// Visits, in runs and in no order, the cells of pages `first` to `end` that may not be zero.
typedef void CellVisitor(void *context, uint64_t first, uint32_t *cells, size_t count);
void page_array_visit(PageArray *array, uint64_t first, uint64_t end, CellVisitor *visit,
                      void *context);
