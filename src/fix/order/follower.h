// The threads and processes that the tracer holds, from their birth until they are let go.
#pragma once

#include "src/fix/order/breakpoints.h"
#include "src/fix/order/sigtrap.h"
#include "src/fix/order/tracer.h"

// Counted by g_rc_box: its threads hold it.
typedef struct {
    pid_t pid;
    Code code;
    TrapAction trap_action;
    uint64_t gate; // a system call instruction
    bool is_leaving;
} Process;

typedef struct {
    pid_t tid;
    Process *process;
    TrapState trap;
    Call call;               // the one that it is in
    TrapAction asked_action; // if that sets SIGTRAP's
    pid_t awaits;            // it stays stopped until that thread has been let go
} Tracee;

typedef struct {
    Breakpoints *breakpoints;
    FirstCalls *calls;
    GHashTable *threads;
    GQueue waiting; // the tid of each thread that awaits another
    bool is_leaving;
} Follower;

Follower follower_new(Breakpoints *breakpoints, FirstCalls *calls);
void follower_clear(Follower *follower);

// Or NULL.
Tracee *follower_thread(const Follower *follower, int64_t tid);
// A new thread may stop before its `creator` reports it; then that is NULL.
Tracee *follower_adopt(Follower *follower, pid_t tid, const Tracee *creator);
void follower_on_fork(Follower *follower, const Tracee *thread);
// A thread that executes a program takes over its process's id. Returns it anew.
Tracee *follower_on_exec(Follower *follower, Tracee *thread);
// At a system call's entry and at its exit.
void follower_on_call(Follower *follower, Tracee *thread);
void follower_plant(Follower *follower, Tracee *thread, uint64_t start, uint64_t end);

void follower_let_go_early(Follower *follower, Process *process, Gap gap);
void follower_let_all_go(Follower *follower);
// Lets a stopped thread run on, or detaches it if its process is leaving.
void follower_resume(Follower *follower, Tracee *thread, int signal, bool is_group_stop);
void follower_detach(Follower *follower, pid_t tid, int signal);
void follower_forget(Follower *follower, pid_t tid);
