// What became of each mapped file's pages. A copied page counts as the file's page that it was.
#pragma once

#include "src/report/report.h"

typedef struct {
    uint32_t file;
    uint64_t touched, mapped; // distinct pages
    uint64_t read;   // pages from disk, by major faults and readahead; again after eviction
    uint64_t unused; // distinct pages that were read and never touched
    uint64_t major, waited;
} FileUse;

// A FileUse for each file with a record that passes the filter, the most touched first.
GArray *file_uses(const Query *query, GError **error);
