// The system calls that matter to the tracer.
#include "src/fix/order/cpu.h"
#include "src/fix/order/follower.h"
#include "src/record/supervise/exempt.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_in_reach(pid_t tid) {
    Code code = code_open(tid, NULL);
    bool opened = code.memory >= 0;
    code_close(&code);
    return opened;
}

static void before_ptrace(Follower *follower, Tracee *thread, uint64_t request, pid_t target) {
    const Tracee *other = follower_thread(follower, target);
    if (request == PTRACE_TRACEME) {
        follower_let_go_early(follower, thread->process, GAP_DEBUGGED);
    } else if ((request == PTRACE_ATTACH || request == PTRACE_SEIZE) && other &&
               other->process != thread->process) {
        follower_let_go_early(follower, other->process, GAP_DEBUGGED);
        thread->awaits = target;
        g_queue_push_tail(&follower->waiting, GINT_TO_POINTER(thread->tid));
    }
}

static void before_call(Follower *follower, Tracee *thread) {
    Process *process = thread->process;
    const uint64_t *arguments = thread->call.arguments;
    switch (thread->call.number) {
    case SYS_rt_sigaction:
        if (arguments[0] == SIGTRAP && pread(process->code.memory, &thread->asked_action,
                                             sizeof(TrapAction), (off_t)arguments[1]) < 0)
            thread->asked_action = process->trap_action;
        break;
    case SYS_clone:
    case SYS_clone3:
        // The child of a process that is no longer dumpable could not be rid of its breakpoints.
        if (!is_in_reach(thread->tid))
            follower_let_go_early(follower, process, GAP_CLOSED);
        break;
    case SYS_execve:
    case SYS_execveat:
        if (exec_would_lose_privilege(thread->tid, &thread->call))
            follower_let_go_early(follower, process, GAP_PRIVILEGED);
        break;
    case SYS_ptrace:
        before_ptrace(follower, thread, arguments[0], (pid_t)arguments[1]);
        break;
    }
}

static void after_call(Follower *follower, Tracee *thread, uint64_t result) {
    const uint64_t *arguments = thread->call.arguments;
    if (thread->call.number == SYS_rt_sigaction && arguments[0] == SIGTRAP)
        thread->process->trap_action = thread->asked_action;
    else if (thread->call.number == SYS_mmap && arguments[2] & PROT_EXEC &&
             !(arguments[3] & MAP_ANONYMOUS) &&
             breakpoints_are_for(follower->breakpoints, thread->tid, (int)arguments[4]))
        follower_plant(follower, thread, result, result + arguments[1]);
}

// An ignored signal wakes a traced thread, and so does letting it go. Most calls then start again
// by themselves; these would fail.
static void wait_on_unless_handled(const Tracee *thread) {
    enum { RESTART_UNLESS_HANDLED = 514 };
    int64_t number = thread->call.number;
    Machine machine;
    if ((number != SYS_epoll_pwait && number != SYS_epoll_pwait2 && number != SYS_semop &&
         number != SYS_semtimedop && number != SYS_rt_sigtimedwait && number != SYS_io_getevents) ||
        !machine_get(thread->tid, &machine))
        return;
    machine_set_result(&machine, -RESTART_UNLESS_HANDLED);
    machine_set(thread->tid, &machine);
    // The kernel acts on that result only on its way to a signal or a stop.
    ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
}

void follower_on_call(Follower *follower, Tracee *thread) {
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, thread->tid, sizeof call, &call);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY && !thread->trap.is_repairing) {
        thread->call = machine_entered_call(call.arch, call.entry.nr, call.entry.args);
        if (thread->call.number != FOREIGN_CALL)
            thread->process->gate = call.instruction_pointer - SYSCALL_LENGTH;
        before_call(follower, thread);
    } else if (call.op == PTRACE_SYSCALL_INFO_EXIT) {
        if (thread->trap.is_repairing)
            sigtrap_finish_repair(&thread->trap, thread->tid);
        else if (!call.exit.is_error)
            after_call(follower, thread, call.exit.rval);
        else if (call.exit.rval == -EINTR)
            wait_on_unless_handled(thread);
        thread->call.number = NO_CALL;
        sigtrap_note_mask(&thread->trap, thread->tid);
    }
}
