// While one thread keeps waiting for the pager, it and the supervisor take turns on one core.
// Waking another core for each fault, and again for each answer, would cost more than both do.
//
// The thread has its own CPUs back before any call that could show, change or pass on the
// difference. Only threads under a pager are bound: they die with us, so none is left that way.
#pragma once

#include "src/record/supervise/tracee.h"

// The thread is waiting for a page. It may be NULL.
void one_core_on_fault(Thread *thread);
// At the entry of `thread->call`.
void one_core_before_call(const Thread *thread);
// Unbinds whichever thread of this memory is bound.
void one_core_release(const Memory *memory);
