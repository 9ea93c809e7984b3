// The work of the tracer's process: answers every stop of every traced thread.
#pragma once

#include "src/fix/order/breakpoints.h"
#include "src/fix/order/tracer.h"

#include <signal.h>

// False, with errno, if the process cannot be traced.
bool follow_seize(pid_t pid);
// Returns once no traced thread is left. Lets all go when it finds `*must_leave` set.
void follow(Breakpoints *breakpoints, pid_t pid, FirstCalls *calls,
            const volatile sig_atomic_t *must_leave);
