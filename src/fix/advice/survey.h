// What one pass over a trace tells every adviser.
#pragma once

#include "src/report/cause.h"
#include "src/report/mallocs.h"
#include "src/report/report.h"

typedef struct {
    uint64_t fresh;   // first touches of anonymous pages
    uint64_t retaken; // page-ins of memory that had been given back
    uint64_t read;    // major faults on a file's pages, other than after eviction
    StringId caller;  // the one behind most of its page-ins, if one is
    uint64_t lead;    // of that caller, in the vote that finds it
} MappingSurvey;

typedef struct {
    const Query *query;
    const Tables *tables;
    const Info *info;
    uint64_t page_ins; // without those that only tracing caused
    uint64_t pages, private_pages;
    uint64_t by_cause[CAUSE_COUNT];
    uint32_t mapping_count;
    MappingSurvey *mappings; // by id
    Mallocs mallocs;
} Survey;

Survey *survey_new(const Query *query, GError **error);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

static inline Pretty pretty_pages(const Survey *survey, uint64_t pages) {
    return pretty_bytes(pages * survey->info->page_size);
}

static inline const Region *survey_region(const Survey *survey, uint32_t mapping) {
    return tables_region(survey->tables, tables_mapping(survey->tables, mapping)->region);
}

static inline const char *survey_path(const Survey *survey, uint32_t file) {
    return tables_string(survey->tables, tables_file(survey->tables, file)->path);
}

// The traced command, to be typed again.
const char *survey_command(const Survey *survey);
