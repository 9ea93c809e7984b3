// Has a stopped thread make system calls, and leaves it as it was.
//
// The thread must be at a call's exit, at PTRACE_EVENT_STOP or at a signal that is to be
// suppressed, and is resumed without a signal afterwards. Until inject_end() it dies if the
// supervisor does.
#pragma once

#include "src/record/supervise/tracee.h"

typedef struct {
    Thread *thread;
    Machine saved;
    uint64_t saved_mask;
    Range needed;         // what the kernel touches whenever the thread goes back to user mode
    bool code_was_absent; // the page that holds the system-call instruction
    bool needs_trap;      // it must pass through signal delivery before it runs on
    bool failed;          // the thread is gone
} Injection;

// Fails, with a note, where the thread might be killed for a call that it did not mean to make.
bool inject_begin(Injection *injection, Thread *thread);
// Gives the call's result, or a negative errno.
int64_t inject(Injection *injection, Call call);
int64_t inject_madvise(Injection *injection, Range range, int advice);
void inject_end(Injection *injection);
// Begins, makes one call and ends.
int64_t inject_one(Thread *thread, Call call);

// Gives us a userfaultfd for the thread's memory, of which it keeps no copy, or a negative errno.
// If `keep_alive`, the memory itself holds a reference for as long as it exists.
int inject_userfaultfd(Injection *injection, int flags, uint64_t features, bool keep_alive);
// Has the thread open a file for reading, and gives its descriptor or a negative errno.
int inject_open(Injection *injection, const char *path);
// Calls madvise on the ranges, and adds those for which it fails to `refused`.
void inject_advice(Injection *injection, const Ranges *ranges, int advice, Ranges *refused);
// Replaces the program that has just been executed, and stops at the entry of that execve.
bool inject_exec(Injection *injection, uint64_t path, uint64_t arguments, uint64_t environment);

// The value of an AT_* entry, or 0.
uint64_t thread_auxiliary(const Thread *thread, uint64_t type);
