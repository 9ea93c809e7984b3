// Page.number by page id, for one scan. Only the blocks of pages that are asked for are decoded, so
// the end of a long trace can be listed without its whole table of pages.
#pragma once

#include "decode/trace.h"

typedef struct PageNumbers PageNumbers;

PageNumbers *page_numbers_new(const Trace *trace);
void page_numbers_free(PageNumbers *numbers);

// Fills `found` for these ids, each of which is 0 or below the trace's count of pages. False if a
// block is corrupt.
bool page_numbers_find(PageNumbers *numbers, const uint32_t *ids, uint32_t count, uint64_t *found);
