// A traced thread is woken from a blocking call by things that an untraced one sleeps through:
// signals that it ignores, SIGCONT, and our attaching. Most calls then restart by themselves. Some
// fail with EINTR, and transfers return what they have done so far. This repairs both.
#pragma once

#include "src/record/supervise/tracee.h"

// Whether the result is one that signal delivery may still turn into a restart.
bool call_was_interrupted(Call call);

// At a stop that an untraced thread would not have woken for.
void interrupted_needlessly(Thread *thread);
// At a signal that has an effect, or a job-control stop: the call ends as it would have untraced.
void interrupted_rightly(Thread *thread);
// At the exit of a call. Returns true if that was part of a transfer that we are completing.
bool interrupted_call_exits(Thread *thread, int64_t result);
