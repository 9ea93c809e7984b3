// The reference string with one number for each page, as formats without regions need it.
//
// An imported string keeps its page numbers. In a recording those repeat across files and
// processes, so its pages are numbered in the order of first reference; a page that was given back
// and taken again gets a new number, as in the simulations.
#pragma once

#include "decode/scan.h"

typedef struct Numbering Numbering;

Numbering *numbering_new(Trace *trace, const Filter *filter, GError **error);
void numbering_free(Numbering *numbering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Numbering, numbering_free)

// Gives the next numbers, and returns how many; 0 at the end or on an error.
uint32_t numbering_next(Numbering *numbering, const uint64_t **numbers);
bool numbering_finish(Numbering *numbering, GError **error);
