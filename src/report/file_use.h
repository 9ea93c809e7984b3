// What became of each mapped file's pages. A copied page counts as the file's page that it was.
#pragma once

#include "decode/idmap.h"
#include "src/report/report.h"

enum { WAS_TOUCHED = 1 << 0, WAS_READ = 1 << 1 };

typedef struct {
    uint32_t file;
    uint64_t touched, mapped; // distinct pages
    uint64_t read;   // pages from disk, by major faults and readahead; again after eviction
    uint64_t unused; // distinct pages that were read and never touched
    uint64_t major, waited;
    IdMap pages; // page of the file -> WAS_*
} FileUse;

// A FileUse for each file with a record that passes the filter, the most touched first.
GArray *file_uses(const Query *query, GError **error);
