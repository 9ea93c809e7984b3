// A trace is complete, or says what it lacks: the heading of every listing, report and simulation,
// and the refusal of an analysis that the trace cannot support.
#pragma once

#include "decode/filter.h"
#include "decode/trace.h"
#include "src/base/output.h"

// In JSON this adds the member "trace". In CSV, what the trace lacks goes to output->warnings.
// `filter` may be NULL.
void heading_write(Output *output, const Trace *trace, const Filter *filter);

// "whole", "incomplete", "live" and so on.
const char *trace_state_in_words(const Trace *trace);

typedef enum {
    NEEDS_NOTHING = 0,
    NEEDS_TOUCHES = 1 << 0,   // the first touch of every page
    NEEDS_REUSE = 1 << 1,     // references after the first
    NEEDS_PROCESSES = 1 << 2, // a recording of real processes and files, not an imported string
    NEEDS_STACKS = 1 << 3,    // all the callers of each record
    NEEDS_SAMPLES = 1 << 4,
    NEEDS_CALLS = 1 << 5,
} Needs;

// The error names `analysis` and gives the command that records a trace which supports it.
bool trace_supports(const Trace *trace, Needs needs, const char *analysis, GError **error);

// "ptrace run OPTIONS -- " and the traced command.
char *recording_command(const Trace *trace, const char *options);

// Whether the trace shows the re-use of a page with these record flags. An analysis with
// NEEDS_REUSE leaves the other pages out, and names their regions.
static inline bool reuse_is_watched(const Info *info, uint32_t flags) {
    return !(flags & FLAG_PRIVATE) || info->traits & TRAIT_ANON_REUSE ||
           info->level == LEVEL_IMPORTED;
}
