// The clock that a traced program and its recorder both read.
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t nanoseconds_of(struct timespec time) {
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return nanoseconds_of(now);
}

// The clock of every Event.
static inline uint64_t clock_now(void) {
    return read_clock(CLOCK_MONOTONIC);
}
