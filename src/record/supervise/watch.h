// Level `touches`. A mapping that is registered with a userfaultfd gets no fault-around, so each of
// its pages faults when first touched. In the asynchronous mode no fault ever waits for us.
//
// Every function takes a thread that is stopped where inject.h allows.
#pragma once

#include "src/record/supervise/tracee.h"

// For MEMORY_NEW, which becomes watched or else, with a note, unwatched.
void watch_begin(Thread *thread);
// Registers whatever is mapped now.
void watch_all(Thread *thread);
// After a call that succeeded. Returns whether it mapped shared memory, of the kind that programs
// register with a userfaultfd of their own.
bool watch_mmap(Thread *thread, const Call *call);
void watch_mremap(Thread *thread, const Call *call);
// Before the program registers the range with its own userfaultfd.
void watch_give_way(Thread *thread, Range range);
// Reads the messages of `memory->uffd`, for which an mremap is waiting.
void watch_take_messages(Memory *memory);

bool uffd_register(int uffd, Range range, uint64_t mode);
bool uffd_write_protect(int uffd, Range range, bool protect);
