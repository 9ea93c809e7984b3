// A trace file, opened for reading. Its records come through scan.h.
#pragma once

#include "decode/error.h"
#include "decode/tables.h"

typedef enum {
    TRACE_WHOLE,
    TRACE_LIVE,      // still being recorded
    TRACE_CUT_SHORT, // truncated, or its recorder died: it holds all up to the last whole block
    TRACE_DAMAGED,   // some blocks fail their checksum: it holds what could be saved
} TraceState;

typedef struct {
    char *path;
    Tables *tables;
    TraceState state;
    uint64_t records;
    uint64_t unreadable; // records in damaged blocks
    uint64_t retaken;    // records with a GivenBack
    uint32_t page_count;
    uint32_t flags_seen;  // the union of all records' FLAG_* bits
    uint32_t events_seen; // bit 1 << EventKind for each kind present
    // The rest is for scan.c.
    int fd;
    uint64_t read_to;
    uint64_t weight; // of the tables: see block.h
    GArray *record_blocks, *page_blocks;
} Trace;

// Fails only if nothing can be read: see `state` for the rest.
Trace *trace_open(const char *path, GError **error);
void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

// Whether a recorder is writing to the file.
bool trace_is_live(const char *path);
static inline bool trace_has(const Trace *trace, EventKind event) {
    return trace->events_seen >> event & 1;
}

// Takes in what a live recorder has appended. Ids stay valid; row pointers do not.
bool trace_refresh(Trace *trace, GError **error);

// Loads the page table, which is large and often not needed, for tables_page().
bool trace_pages(Trace *trace, GError **error);

// The order of the table of amendments. Of equal ones, the last has the flags of all.
int compare_amendments(const void *left, const void *right);
