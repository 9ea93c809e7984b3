// A doorbell is a perf event that sends SIGSTOP to the one thread that it watches. The thread
// cannot block that, so it stops before its next instruction; its tracer then suppresses the
// signal. Unlike a seccomp filter, a doorbell goes away with its descriptor.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    BELL_MAPPINGS,     // rings in each call that maps memory or changes its protection
    BELL_MINOR_FAULTS, // these three count in user mode only, so they cut no call short
    BELL_MAJOR_FAULTS,
    BELL_CLOCK,
    BELL_COUNT,
} BellKind;

typedef struct Doorbell Doorbell;

// `period` is in faults or nanoseconds. Gives NULL with errno set.
Doorbell *doorbell_open(BellKind kind, pid_t tid, uint64_t period);
void doorbell_close(Doorbell *bell);
void doorbell_enable(Doorbell *bell, bool enabled);
// Starts a new count. The thread must be stopped.
void doorbell_set_period(Doorbell *bell, uint64_t period);

bool is_doorbell_signal(const siginfo_t *signal);
bool doorbell_sent(const Doorbell *bell, const siginfo_t *signal);
// For BELL_MAPPINGS: whether it has rung since this was last asked, and for how many files.
bool doorbell_take(Doorbell *bell, unsigned *files);
// For faults: the address that made it ring, or 0.
uint64_t doorbell_fault_address(const Doorbell *bell);

// Whether BELL_MAPPINGS rings on this kernel (6.10 and later).
bool doorbell_probe(void);
