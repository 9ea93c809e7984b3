// The one set of filters. Values of one kind are alternatives; different kinds must all hold.
#pragma once

#include "decode/record.h"

#include <glib.h>

// All zeros keeps everything. The filter borrows its lists, which end with NULL.
typedef struct {
    uint32_t events;   // bit 1 << EventKind
    uint32_t spaces;   // bit 1 << Space
    uint32_t flags;    // all of these FLAG_* are set
    uint32_t no_flags; // none of these is
    char **regions;    // globs, on the whole name or on a path's last part
    char **functions;  // globs, on the instruction's function or the caller
    char **within;     // globs, on any frame
    char **pids, **tids;
    const char *since, *until; // a mark's name, or a time such as 1.5s or 20ms
    uint64_t last;             // only the newest N of the records that pass the rest
} Filter;

// Whether `name` matches a glob in the way that `functions` do, and that `regions` do.
bool name_matches(const char *glob, const char *name);
bool region_matches(const char *glob, const char *name);
// Reads a time with a unit (ns, us, ms, s, m); a bare number is seconds.
bool parse_duration(const char *text, uint64_t *nanoseconds);
