// Level `references`: takes mapped pages away again, so that their next use faults.
//
// Each function takes a thread of watched memory, stopped where inject.h allows.
#pragma once

#include "src/record/supervise/tracee.h"

// Gives a new thread its doorbells, and arms the pages if that is due and has become safe.
void rearm_catch_up(Thread *thread);
// Arms the pages if the window is full or the interval is over, or parks the thread until it may.
void rearm_on_doorbell(Thread *thread, const siginfo_t *signal);
// For a thread that was parked so, now that it may or its time is up.
void rearm_after_waiting(Thread *thread);
