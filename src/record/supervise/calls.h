// The system calls that matter to the supervisor.
#pragma once

#include "src/record/supervise/tracee.h"

#include <linux/sched.h>

// A thread's credit pays for its system-call stops. These amounts see it through what usually
// follows: a child's way to exec or PTRACE_TRACEME, a parent's attaching, a dynamic linker's work.
enum { CREDIT_AT_FORK = 256, CREDIT_AT_EXEC = 96, CREDIT_FOR_THREAD = 32 };

// `thread->call` is about to run.
void calls_enter(Thread *thread);
// Serves a system-call stop and a doorbell alike.
void calls_return(Thread *thread, const Call *call);

// Whether the other threads are sure to change no mapping, and pin no page that a pager might take,
// before their next stop.
bool calls_leave_mappings_alone(const Thread *thread);
// Whether BELL_MAPPINGS would stop the thread for it anyway.
bool call_rings(const Call *call);
// What a clone or clone3 call asks for. Only `flags` and `child_tid` are set.
struct clone_args call_clone_arguments(const Thread *thread, const Call *call);
