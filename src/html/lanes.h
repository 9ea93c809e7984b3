// Gives each page a height on the timeline. The busiest regions have a lane each, in which their
// pages stand in address order with the untouched gaps closed.
#pragma once

#include "src/report/report.h"

enum { MOST_LANES = 20 };

typedef struct {
    const char *name;
    uint64_t records;
    uint32_t pages;
    uint32_t top, height;
} Lane;

typedef struct {
    Lane lanes[MOST_LANES];
    unsigned count;
    uint8_t *lane_of; // by page id, as is the next
    uint32_t *y_of;   // down from the top; low addresses are at a lane's bottom
    uint64_t first_time, last_time;
} Lanes;

// The lanes together fill `height`.
Lanes *lanes_new(const Query *query, uint32_t height, GError **error);
void lanes_free(Lanes *lanes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lanes, lanes_free)
