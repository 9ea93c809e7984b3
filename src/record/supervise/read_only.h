// A shared mapping of a file that was opened read-only cannot be registered with a userfaultfd. A
// private one can, and shows the same bytes, other processes' later writes included, as long as
// this process cannot write to it. So such a mapping is made private while it is watched.
#pragma once

#include "src/record/supervise/tracee.h"

// Each takes a thread that is stopped where inject.h allows.
bool read_only_make_private(Thread *thread, const Call *mmap_call);
// For the only thread of a new child.
bool read_only_make_inherited_private(Thread *thread, const ProcMapping *mapping);
// Makes an mprotect that has returned fail, as it would have on the shared mapping.
void read_only_refuse_writing(Thread *thread, const Call *mprotect_call);
// No other thread may be changing the mappings.
void read_only_share_again(Thread *thread);

void read_only_moved(Memory *memory, uint64_t from, Range to);
