// Learns in which order a program and all that it starts first call a binary's functions.
//
// The tracer is a process of its own. When its creator ends or dies, it takes the breakpoints out
// and the program goes on. If the tracer itself is killed, the program is killed with it.
#pragma once

#include "src/fix/order/binary.h"

// Why a process was let go early, or never had breakpoints.
typedef enum { GAP_PRIVILEGED, GAP_DEBUGGED, GAP_CLOSED, GAP_COUNT } Gap;

typedef struct {
    uint32_t gaps[GAP_COUNT]; // processes
    uint32_t count;
    uint32_t entries[]; // of the binary, in the order of their first calls
} FirstCalls;

typedef struct Tracer Tracer;

// Forks. `pid` waits to exec, and lets our descendants trace it.
Tracer *tracer_start(const Binary *binary, pid_t pid, GError **error);
// Lets go of what still runs. The result lasts as long as the tracer.
const FirstCalls *tracer_finish(Tracer *tracer, GError **error);
void tracer_free(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)
