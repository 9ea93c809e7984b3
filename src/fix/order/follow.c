// Each thread stops at its breakpoints, and also at every system call: that is how we learn that a
// library was mapped, by whatever loader, what the program does with SIGTRAP, and that it is about
// to do something that tracing would harm.
//
// Any thread may be killed at any moment. Requests then fail, and its end is the next thing heard.
#include "src/fix/order/follow.h"

#include "src/fix/order/cpu.h"
#include "src/fix/order/follower.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

bool follow_seize(pid_t pid) {
    return !ptrace(PTRACE_SEIZE, pid, NULL,
                   PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
                       PTRACE_O_TRACEEXIT | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                       PTRACE_O_TRACECLONE) &&
           !ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
}

// Returns whether a breakpoint caused this SIGTRAP, and sets `signal` to what is left to deliver.
static bool on_breakpoint(Follower *follower, Tracee *thread, int *signal) {
    Process *process = thread->process;
    Machine machine;
    siginfo_t cause;
    if (!machine_get(thread->tid, &machine) || ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &cause))
        return false;
    uint64_t address = machine_registers(&machine).ip - 1;
    int64_t entry = breakpoints_find(follower->breakpoints, &process->code, address);
    // A hit merges with a SIGTRAP that was blocked and pending, which must then be pending again.
    bool was_sent = cause.si_code != SI_KERNEL;
    if (entry < 0 || (was_sent && !thread->trap.is_blocked))
        return false;
    if (breakpoints_take(follower->breakpoints, &process->code, entry, address))
        follower->calls->entries[follower->calls->count++] = entry;
    machine_jump(&machine, address);
    sigtrap_repair(&thread->trap, thread->tid, &machine, &process->trap_action,
                   process->code.memory, process->gate);
    *signal = was_sent ? SIGTRAP : 0;
    return true;
}

static int on_signal(Follower *follower, Tracee *thread, int signal) {
    if (signal == SIGTRAP && on_breakpoint(follower, thread, &signal))
        return signal;
    if (signal == SIGTRAP)
        sigtrap_note_delivery(&thread->process->trap_action);
    // It stops again before the handler's first instruction, with the handler's mask.
    ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    return signal;
}

static void on_stop(Follower *follower, pid_t tid, int status) {
    int event = status >> 16, stop = WSTOPSIG(status), signal = 0;
    if (event == PTRACE_EVENT_EXIT) {
        follower_detach(follower, tid, 0);
        return;
    }
    Tracee *thread = follower_thread(follower, tid) ?: follower_adopt(follower, tid, NULL);
    if (event == PTRACE_EVENT_STOP) {
        if (!thread->trap.is_repairing && !sigtrap_is_pending(tid))
            sigtrap_note_mask(&thread->trap, tid);
    } else if (event == PTRACE_EVENT_EXEC) {
        thread = follower_on_exec(follower, thread);
    } else if (event) {
        follower_on_fork(follower, thread);
    } else if (stop == (SIGTRAP | 0x80)) {
        follower_on_call(follower, thread);
    } else {
        signal = on_signal(follower, thread, stop);
    }
    follower_resume(follower, thread, signal, event == PTRACE_EVENT_STOP && stop != SIGTRAP);
}

void follow(Breakpoints *breakpoints, pid_t pid, FirstCalls *calls,
            const volatile sig_atomic_t *must_leave) {
    Follower follower = follower_new(breakpoints, calls);
    follower_adopt(&follower, pid, NULL)->process->trap_action = sigtrap_inherited();
    for (;;) {
        if (*must_leave && !follower.is_leaving)
            follower_let_all_go(&follower);
        int status;
        pid_t tid = waitpid(-1, &status, __WALL);
        if (tid < 0 && errno != EINTR)
            break;
        if (tid > 0 && WIFSTOPPED(status))
            on_stop(&follower, tid, status);
        else if (tid > 0)
            follower_forget(&follower, tid);
    }
    follower_clear(&follower);
}
