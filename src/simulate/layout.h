// Where a trace's pages lie, for the models that care about neighbours.
#pragma once

#include "sim/pages.h"
#include "src/report/report.h"

typedef enum {
    // Neighbours are pages of one file, or of one region of one address space. The layout's regions
    // are the trace's, merged by name.
    LAYOUT_MEMORY,
    // A copied page lies where it was read from. The layout's regions are the rows of TABLE_FILES,
    // so region 0 is memory with no file.
    LAYOUT_FILES,
} LayoutKind;

typedef struct {
    Layout layout;
    const char **region_names;
} NamedLayout;

// A page is placed in the mapping where it was first seen.
bool layout_build(NamedLayout *built, Arena *arena, Trace *trace, LayoutKind kind, GError **error);
