// `--user-pager`: holds anonymous pages in the supervisor's own memory until their next use.
// pager.c moves the pages, and pager_calls.c knows which system calls get in the way.
//
// Every function does nothing where there is no pager.
#pragma once

#include "src/record/supervise/inject.h"

// If the options ask for it, before the program's first instruction.
void pager_start(Memory *memory);
// Brings every page back, for good.
void pager_stop(Memory *memory);
// For an address space that is gone.
void pager_free(Pager *pager);

// Answers the faults that are waiting, and returns whether there were any.
bool pager_serve(Pager *pager);
// Puts back the held pages in the range.
void pager_give_back(Pager *pager, Range range);
// Leaves no page of a short range missing, for an access that cannot wait for us.
void pager_bring_in(Pager *pager, Range range);
// Whether any page may be missing. If so, the program's memory must be read through pager_read().
bool pager_is_holding(const Pager *pager);
bool pager_read(Pager *pager, uint64_t address, void *bytes, size_t size);

// Registers memory that has just been mapped.
void pager_cover(Pager *pager, Range range);
// For heap that has been given up, and will not be registered if it is taken again.
void pager_forget(Pager *pager, Range range);
// Brings everything back, and registers nothing until pages are next taken.
void pager_uncover(Pager *pager);

// Taking pages has three steps, with no fault served in between. Finds the mapped pages that may be
// taken; copies them, leaving in `pages` those that may now be dropped; and hears which were not.
void pager_find_pages(const Thread *thread, Ranges *pages);
void pager_take(Injection *injection, Ranges *pages);
void pager_dropped(Pager *pager, const Ranges *pages, const Ranges *refused);

// At the entry of `thread->call`, and after one that succeeded.
void pager_before_call(Thread *thread);
void pager_after_call(Thread *thread, const Call *call);
// Before a signal's default action.
void pager_before_signal(Thread *thread, int signal);
// Whether pages must stay where they are until this thread's call has returned.
bool pager_must_wait_for(const Thread *thread);
// Where the thread keeps the list of its robust mutexes, or 0.
uint64_t thread_robust_list(const Thread *thread);
