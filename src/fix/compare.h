// Two traces side by side, matched by name, so that addresses and ids play no part.
#pragma once

#include "src/report/group.h"

typedef enum { PART_TOTAL, PART_REGION, PART_FUNCTION, PART_FILE, PART_COUNT } Part;
typedef enum { METRIC_PAGE_INS, METRIC_PAGES, METRIC_MAJOR } Metric;
enum { BEFORE, AFTER };
extern const char *const part_names[], *const metric_names[];

typedef struct {
    char *name;
    const char *space; // of a region, else ""
    Group sides[2];
} Change;

// Refuses traces whose counts mean different things.
bool traces_are_comparable(const Trace *before, const Trace *after, GError **error);
// The Changes of one part, the largest first. They own their names.
GArray *compare_traces(const Query queries[2], Part part, Metric metric, GError **error);

uint64_t change_value(const Change *change, int side, Metric metric);
static inline int64_t change_growth(const Change *change, Metric metric) {
    return (int64_t)(change_value(change, AFTER, metric) - change_value(change, BEFORE, metric));
}
