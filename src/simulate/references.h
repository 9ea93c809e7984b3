// A trace's reference string, in the form that a model of sim/ takes.
#pragma once

#include "sim/pages.h"
#include "src/report/report.h"

// The forms differ in how they show a retaken page, which is a first reference.
typedef enum {
    STRING_FRESH_IDS,  // it gets an id of its own
    STRING_PLAIN,      // they do not: ids are the trace's
    STRING_GIVEN_BACK, // PAGE_LEAVES comes just before it
    STRING_PAGE_OUTS,  // the same, and each `out` record is a PAGE_LEAVES too
} StringForm;

typedef struct {
    bool *mappings; // by id: whether it has such pages
    uint64_t pages;
} Unwatched;

typedef struct {
    const Query *query;
    StringForm form;
    Unwatched *unwatched; // if set, pages whose re-use was not watched are left out and noted here
} ReferenceString;

typedef struct {
    uint64_t references, first_references;
} Census;

typedef void Consumer(void *state, const uint32_t *pages, uint32_t count);

// Refuses a trace that is too long. string_feed() does so too.
bool string_fits(const Trace *trace, GError **error);

// Every id of the string is below this.
uint32_t string_page_count(const ReferenceString *string);

// One pass, in blocks. `consume` or `census` may be NULL. Several threads may do this at once.
bool string_feed(const ReferenceString *string, Consumer *consume, void *state, Census *census,
                 GError **error);

// Says what the string holds, and where to turn if it has too little re-use to be of interest.
void census_write(Output *output, const Trace *trace, const Census *census);
