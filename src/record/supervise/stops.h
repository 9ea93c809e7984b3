// What to do at each kind of stop, and how the thread runs on.
#pragma once

#include "src/record/supervise/tracee.h"

// Takes what waitpid() gave.
void stops_handle(Session *session, Waited waited);
// Lets a stopped thread run on, or detaches it, which frees it.
void stops_resume(Thread *thread, int signal);
