// The recorder's clocks: that of its events, and the one by which it rations its chores.
#pragma once

#include "src/shared/clock.h"

// Of the calling thread.
static inline uint64_t cpu_time(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}
