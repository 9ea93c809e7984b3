// One line of `perf script`. Whatever -F selects, the fields come in this order:
//
//     COMM PID/TID [CPU] TIME: PERIOD EVENT: ADDR SYMBOL (FILE) IP SYMBOL+OFFSET (FILE)
//
// With a call chain the ip is left out, and a line follows for each frame, innermost first.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// An address and what perf says of it. Missing text is "".
typedef struct {
    uint64_t address;
    const char *symbol, *file;
    uint32_t offset; // into the symbol
} PerfPlace;

typedef struct {
    const char *command, *event; // "" if missing
    uint32_t pid, tid;           // 0 if missing; a lone number is a tid
    uint64_t time;
    bool has_time;
    PerfPlace places[2];
    unsigned place_count;
} PerfLine;

// Both cut up the line and point into it, unless they return false.
bool perf_parse_sample(char *line, PerfLine *sample);
bool perf_parse_frame(char *line, PerfPlace *frame);
