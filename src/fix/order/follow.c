// Each thread stops at its breakpoints, and also at every system call: that is how we learn that a
// library was mapped, by whatever loader, what the program does with SIGTRAP, and that it is about
// to do something that tracing would harm.
//
// To let a process go, its breakpoints are removed while it runs, and then each thread is stopped
// and detached. A thread that hit a breakpoint at the last moment first runs on to report it, or it
// would die of the signal.
//
// Any thread may be killed at any moment. Requests then fail, and its end is the next thing heard.
#include "src/fix/order/follow.h"

#include "src/fix/order/cpu.h"
#include "src/fix/order/sigtrap.h"
#include "src/record/proc.h"
#include "src/record/supervise/exempt.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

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

bool follow_seize(pid_t pid) {
    return !ptrace(PTRACE_SEIZE, pid, NULL,
                   PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
                       PTRACE_O_TRACEEXIT | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                       PTRACE_O_TRACECLONE) &&
           !ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
}

static void clear_process(void *process) {
    code_close(&((Process *)process)->code);
}

static void free_thread(void *thread) {
    g_rc_box_release_full(((Tracee *)thread)->process, clear_process);
    g_free(thread);
}

static Tracee *thread_of(const Follower *follower, int64_t tid) {
    return g_hash_table_lookup(follower->threads, GINT_TO_POINTER(tid));
}

static void let_go(Follower *follower, Process *process) {
    if (process->is_leaving)
        return;
    process->is_leaving = true;
    breakpoints_remove_all(follower->breakpoints, &process->code);
    g_autoptr(GArray) threads = proc_threads(process->pid);
    for (unsigned i = 0; i < threads->len; i++)
        ptrace(PTRACE_INTERRUPT, g_array_index(threads, pid_t, i), NULL, NULL);
}

static void let_go_early(Follower *follower, Process *process, Gap gap) {
    follower->calls->gaps[gap] += !process->is_leaving;
    let_go(follower, process);
}

static void let_all_go(Follower *follower) {
    follower->is_leaving = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->threads);
    for (Tracee *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);)
        let_go(follower, thread->process);
}

static Process *new_process(Follower *follower, pid_t pid, pid_t tid, const Process *parent) {
    Process *process = g_rc_box_new0(Process);
    process->pid = pid;
    process->code = code_open(tid, parent ? &parent->code : NULL);
    breakpoints_locate(follower->breakpoints, &process->code, tid);
    if (parent) {
        process->trap_action = parent->trap_action;
        process->gate = parent->gate;
    }
    if (follower->is_leaving || (parent && parent->is_leaving))
        let_go(follower, process);
    return process;
}

// A new thread may stop before its `creator` reports it; then that is NULL.
static Tracee *adopt(Follower *follower, pid_t tid, const Tracee *creator) {
    pid_t pid = (pid_t)proc_status_number(tid, "Tgid");
    if (!creator)
        creator = thread_of(follower, pid == tid ? proc_status_number(tid, "PPid") : pid);
    Process *origin = creator ? creator->process : NULL;
    Tracee *thread = g_new0(Tracee, 1);
    thread->tid = tid;
    thread->call.number = NO_CALL;
    thread->process = origin && origin->pid == pid ? g_rc_box_acquire(origin)
                                                   : new_process(follower, pid, tid, origin);
    g_hash_table_insert(follower->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static pid_t event_message(pid_t tid) {
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return (pid_t)message;
}

static void plant(Follower *follower, Tracee *thread, uint64_t start, uint64_t end) {
    Process *process = thread->process;
    if (!process->is_leaving &&
        !breakpoints_plant(follower->breakpoints, &process->code, thread->tid, start, end))
        let_go_early(follower, process, GAP_CLOSED);
}

static void on_fork(Follower *follower, const Tracee *thread) {
    pid_t child = event_message(thread->tid);
    if (!thread_of(follower, child) && proc_status_number(child, "TracerPid") == getpid())
        adopt(follower, child, thread);
}

// A thread that executes a program takes over its process's id.
static Tracee *on_exec(Follower *follower, Tracee *thread) {
    pid_t pid = thread->tid;
    const Tracee *former = thread_of(follower, event_message(pid)) ?: thread;
    Process *process = g_rc_box_new0(Process);
    *process = (Process){pid, code_open(pid, NULL), former->process->trap_action,
                         .is_leaving = former->process->is_leaving};
    sigtrap_note_exec(&process->trap_action);
    g_hash_table_remove(follower->threads, GINT_TO_POINTER(former->tid));
    thread = g_new(Tracee, 1);
    *thread = (Tracee){pid, process, .call.number = NO_CALL};
    g_hash_table_insert(follower->threads, GINT_TO_POINTER(pid), thread);
    plant(follower, thread, 0, UINT64_MAX);
    return thread;
}

static bool is_in_reach(pid_t tid) {
    Code code = code_open(tid, NULL);
    bool opened = code.memory >= 0;
    code_close(&code);
    return opened;
}

static void before_ptrace(Follower *follower, Tracee *thread, uint64_t request, pid_t target) {
    const Tracee *other = thread_of(follower, target);
    if (request == PTRACE_TRACEME) {
        let_go_early(follower, thread->process, GAP_DEBUGGED);
    } else if ((request == PTRACE_ATTACH || request == PTRACE_SEIZE) && other &&
               other->process != thread->process) {
        let_go_early(follower, other->process, GAP_DEBUGGED);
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
            let_go_early(follower, process, GAP_CLOSED);
        break;
    case SYS_execve:
    case SYS_execveat:
        if (exec_would_lose_privilege(thread->tid, &thread->call))
            let_go_early(follower, process, GAP_PRIVILEGED);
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
        plant(follower, thread, result, result + arguments[1]);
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

static void on_call(Follower *follower, Tracee *thread) {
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

static void resume(Follower *follower, Tracee *thread, int signal, bool is_group_stop);

static void forget(Follower *follower, pid_t tid) {
    g_hash_table_remove(follower->threads, GINT_TO_POINTER(tid));
    for (unsigned left = follower->waiting.length; left && follower->waiting.length; left--) {
        void *waiter = g_queue_pop_head(&follower->waiting);
        Tracee *thread = thread_of(follower, GPOINTER_TO_INT(waiter));
        if (thread && thread->awaits == tid) {
            thread->awaits = 0;
            resume(follower, thread, 0, false);
        } else if (thread) {
            g_queue_push_tail(&follower->waiting, waiter);
        }
    }
}

static void detach(Follower *follower, pid_t tid, int signal) {
    ptrace(PTRACE_DETACH, tid, NULL, (long)signal);
    forget(follower, tid);
}

static void resume(Follower *follower, Tracee *thread, int signal, bool is_group_stop) {
    bool is_leaving = thread->process->is_leaving;
    if (thread->awaits)
        return;
    if (is_leaving && !thread->trap.is_repairing && !sigtrap_is_pending(thread->tid))
        detach(follower, thread->tid, signal);
    else if (is_group_stop && !is_leaving && !thread->trap.is_repairing)
        ptrace(PTRACE_LISTEN, thread->tid, NULL, NULL);
    else
        ptrace(PTRACE_SYSCALL, thread->tid, NULL, (long)signal);
}

static void on_stop(Follower *follower, pid_t tid, int status) {
    int event = status >> 16, stop = WSTOPSIG(status), signal = 0;
    if (event == PTRACE_EVENT_EXIT) {
        detach(follower, tid, 0);
        return;
    }
    Tracee *thread = thread_of(follower, tid) ?: adopt(follower, tid, NULL);
    if (event == PTRACE_EVENT_STOP) {
        if (!thread->trap.is_repairing && !sigtrap_is_pending(tid))
            sigtrap_note_mask(&thread->trap, tid);
    } else if (event == PTRACE_EVENT_EXEC) {
        thread = on_exec(follower, thread);
    } else if (event) {
        on_fork(follower, thread);
    } else if (stop == (SIGTRAP | 0x80)) {
        on_call(follower, thread);
    } else {
        signal = on_signal(follower, thread, stop);
    }
    resume(follower, thread, signal, event == PTRACE_EVENT_STOP && stop != SIGTRAP);
}

void follow(Breakpoints *breakpoints, pid_t pid, FirstCalls *calls,
            const volatile sig_atomic_t *must_leave) {
    Follower follower = {breakpoints, calls, g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
    adopt(&follower, pid, NULL)->process->trap_action = sigtrap_inherited();
    for (;;) {
        if (*must_leave && !follower.is_leaving)
            let_all_go(&follower);
        int status;
        pid_t tid = waitpid(-1, &status, __WALL);
        if (tid < 0 && errno != EINTR)
            break;
        if (tid > 0 && WIFSTOPPED(status))
            on_stop(&follower, tid, status);
        else if (tid > 0)
            forget(&follower, tid);
    }
    g_queue_clear(&follower.waiting);
    g_hash_table_destroy(follower.threads);
}
