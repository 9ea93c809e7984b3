// The names that a JIT compiler gives its code, in lines of "START SIZE NAME" that it appends to
// /tmp/perf-PID.map.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct PerfMap PerfMap;

typedef struct {
    const char *name;
    uint64_t start;
} JitFunction;

// Takes the descriptor over.
PerfMap *perf_map_new(int fd);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

// Reads the lines that were added since, and says whether there were any. Unless `is_final`, a
// last line without its newline waits for the rest. Malformed lines are skipped.
bool perf_map_update(PerfMap *map, bool is_final);
// What was last put at the address, or NULL. It lasts until the next update.
const JitFunction *perf_map_find(PerfMap *map, uint64_t address);
