// Keeps a program's own use of SIGTRAP intact.
//
// When a thread hits a breakpoint while it blocks or ignores SIGTRAP, the kernel unblocks the
// signal and resets its handler before the tracer hears of it. So the mask and the handler are
// followed as the program sets them, and put back after such a hit: the mask through ptrace(2), and
// the handler by having the thread call rt_sigaction with all signals blocked.
#pragma once

#include "src/record/supervise/machine.h"

// The kernel's struct sigaction.
typedef struct {
    uint64_t handler, flags, restorer, mask;
} TrapAction;

// Of one thread.
typedef struct {
    bool is_blocked;
    bool is_repairing; // its next system call is ours
    uint64_t mask;
    Machine machine;
} TrapState;

// What a program that we start begins with.
TrapAction sigtrap_inherited(void);
// What becomes of the action at exec, and when the signal is delivered.
void sigtrap_note_exec(TrapAction *action);
void sigtrap_note_delivery(TrapAction *action);
// Call it at a stop after anything that may have changed the mask.
void sigtrap_note_mask(TrapState *state, pid_t tid);
// Whether the stopped thread has hit a breakpoint that it has yet to report.
bool sigtrap_is_pending(pid_t tid);

// After a hit: makes the thread go on as `machine`, with its signal as it was. `gate` is the
// address of a system call instruction. While `is_repairing`, call the second when a call returns.
void sigtrap_repair(TrapState *state, pid_t tid, const Machine *machine, const TrapAction *action,
                    int memory, uint64_t gate);
void sigtrap_finish_repair(TrapState *state, pid_t tid);
