// One untraced run of a command, and what it used.
#pragma once

#include "decode/error.h"
#include "src/meter/usage.h"
#include "src/shared/events.h"

typedef struct {
    int status;       // as a shell reports it, also where the command could not be run
    bool was_cut_off; // a signal ended it, or asked us to stop: start no other
    uint64_t used[USED_COUNT];
    struct {
        int result; // of ptrac_event_open(): negative if the kernel refused
        CounterReading reading;
    } events[MAX_COUNTER_EVENTS];
} Trial;

// Fails only if the command did not run. Signals sent to us meanwhile go on to it.
bool trial_run(Trial *trial, char *const *argv, CounterEvent *events, int event_count,
               GError **error);
