// Programs that would behave differently for being traced, and are let go before they do.
#pragma once

#include "src/record/supervise/tracee.h"

// For any tracee of ours that is about to make the call: whether it is an execve or execveat of a
// set-uid, set-gid or capability-bearing file, whose privileges the kernel would withhold.
bool exec_would_lose_privilege(pid_t tid, const Call *call);

// At the entry of execve or execveat, ptrace and clone.
void exempt_before_exec(Thread *thread, const Call *call);
void exempt_before_ptrace(Thread *thread, const Call *call);
void exempt_before_untraced_clone(Thread *thread);
// At the exit of an execve that succeeded.
void exempt_after_exec(Thread *thread);

// Whether the executable refers to ptrace(2) or to a sanitizer, whose leak check calls that. Such a
// program needs a stop at every call, for the one that matters gives no other warning.
bool exempt_is_debugger(Thread *thread);
