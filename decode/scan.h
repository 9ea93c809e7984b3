// One pass over a trace's records. Only the columns asked for are decompressed, so ask for few.
//
//     g_autoptr(Scan) scan = scan_new(trace, filter, COLUMN_PAGE | COLUMN_FLAGS, 0, error);
//     if (!scan)
//         return false;
//     for (const Batch *batch; (batch = scan_next(scan));)
//         ...
//     return scan_finish(scan, error);
//
// Several scans may run on one trace in different threads, if all were made on one thread.
#pragma once

#include "decode/batch.h"
#include "decode/filter.h"
#include "decode/trace.h"

typedef enum {
    SCAN_BACKWARD = 1 << 0,   // newest batch first; within a batch the oldest is still first
    SCAN_REFERENCES = 1 << 1, // after the filter, keep only the reference string
} ScanMode;

typedef struct Scan Scan;

// `filter` may be NULL. Fails on a filter that names a mark which the trace lacks.
Scan *scan_new(Trace *trace, const Filter *filter, Columns columns, ScanMode mode, GError **error);
void scan_free(Scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

// Leaves out the records before `serial`: how a follower resumes after trace_refresh().
void scan_skip_to(Scan *scan, uint64_t serial);
// The next batch, never empty, valid until the next call; NULL at the end or on an error.
const Batch *scan_next(Scan *scan);
// Reports the error that ended the scan, if one did.
bool scan_finish(Scan *scan, GError **error);

// Called before each block with the share of the scan that is done, and with 1 at its end.
// It is global because a program has one terminal on which to show progress.
extern void (*scan_progress)(double share);
