// Level `references`: takes mapped pages away again, so that their next use faults.
//
// Both functions take a thread of watched memory, stopped where inject.h allows.
#pragma once

#include "src/record/supervise/tracee.h"

// Gives a new thread its doorbells, and arms the pages if that is due and has become safe.
void rearm_catch_up(Thread *thread);
// Arms the pages if the window is full or the interval is over.
void rearm_on_doorbell(Thread *thread, const siginfo_t *signal);
