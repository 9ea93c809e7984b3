// Makes a prefetch list from traces.
#pragma once

#include "src/fix/prefetch/list.h"
#include "src/report/report.h"

// Ranges this close are cheaper to read as one.
enum { DEFAULT_GAP = 16 << 10 };

// Adds what the program used of each file, by fault or by read(). Of the filter, only the times
// apply to reads. A trace of level `faults` gives the pages that each fault may have mapped.
bool prefetch_plan_add(PrefetchList *list, const Query *query, GError **error);
// Joins ranges that are at most `gap` bytes apart, and puts them in the order of first use.
void prefetch_plan_finish(PrefetchList *list, uint64_t gap);
