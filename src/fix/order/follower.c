// To let a process go, its breakpoints are removed while it runs, and then each thread is stopped
// and detached. A thread that hit a breakpoint at the last moment first runs on to report it, or it
// would die of the signal.
#include "src/fix/order/follower.h"

#include "src/record/proc.h"

#include <sys/ptrace.h>
#include <unistd.h>

static void clear_process(void *process) {
    code_close(&((Process *)process)->code);
}

static void free_thread(void *thread) {
    g_rc_box_release_full(((Tracee *)thread)->process, clear_process);
    g_free(thread);
}

Follower follower_new(Breakpoints *breakpoints, FirstCalls *calls) {
    return (Follower){breakpoints, calls, g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
}

void follower_clear(Follower *follower) {
    g_queue_clear(&follower->waiting);
    g_hash_table_destroy(follower->threads);
}

Tracee *follower_thread(const Follower *follower, int64_t tid) {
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

void follower_let_go_early(Follower *follower, Process *process, Gap gap) {
    follower->calls->gaps[gap] += !process->is_leaving;
    let_go(follower, process);
}

void follower_let_all_go(Follower *follower) {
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

Tracee *follower_adopt(Follower *follower, pid_t tid, const Tracee *creator) {
    pid_t pid = (pid_t)proc_status_number(tid, "Tgid");
    if (!creator)
        creator = follower_thread(follower, pid == tid ? proc_status_number(tid, "PPid") : pid);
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

void follower_plant(Follower *follower, Tracee *thread, uint64_t start, uint64_t end) {
    Process *process = thread->process;
    if (!process->is_leaving &&
        !breakpoints_plant(follower->breakpoints, &process->code, thread->tid, start, end))
        follower_let_go_early(follower, process, GAP_CLOSED);
}

void follower_on_fork(Follower *follower, const Tracee *thread) {
    pid_t child = event_message(thread->tid);
    if (!follower_thread(follower, child) && proc_status_number(child, "TracerPid") == getpid())
        follower_adopt(follower, child, thread);
}

Tracee *follower_on_exec(Follower *follower, Tracee *thread) {
    pid_t pid = thread->tid;
    const Tracee *former = follower_thread(follower, event_message(pid)) ?: thread;
    Process *process = g_rc_box_new0(Process);
    *process = (Process){pid, code_open(pid, NULL), former->process->trap_action,
                         .is_leaving = former->process->is_leaving};
    sigtrap_note_exec(&process->trap_action);
    g_hash_table_remove(follower->threads, GINT_TO_POINTER(former->tid));
    thread = g_new(Tracee, 1);
    *thread = (Tracee){pid, process, .call.number = NO_CALL};
    g_hash_table_insert(follower->threads, GINT_TO_POINTER(pid), thread);
    follower_plant(follower, thread, 0, UINT64_MAX);
    return thread;
}

void follower_forget(Follower *follower, pid_t tid) {
    g_hash_table_remove(follower->threads, GINT_TO_POINTER(tid));
    for (unsigned left = follower->waiting.length; left && follower->waiting.length; left--) {
        void *waiter = g_queue_pop_head(&follower->waiting);
        Tracee *thread = follower_thread(follower, GPOINTER_TO_INT(waiter));
        if (thread && thread->awaits == tid) {
            thread->awaits = 0;
            follower_resume(follower, thread, 0, false);
        } else if (thread) {
            g_queue_push_tail(&follower->waiting, waiter);
        }
    }
}

void follower_detach(Follower *follower, pid_t tid, int signal) {
    ptrace(PTRACE_DETACH, tid, NULL, (long)signal);
    follower_forget(follower, tid);
}

void follower_resume(Follower *follower, Tracee *thread, int signal, bool is_group_stop) {
    bool is_leaving = thread->process->is_leaving;
    if (thread->awaits)
        return;
    if (is_leaving && !thread->trap.is_repairing && !sigtrap_is_pending(thread->tid))
        follower_detach(follower, thread->tid, signal);
    else if (is_group_stop && !is_leaving && !thread->trap.is_repairing)
        ptrace(PTRACE_LISTEN, thread->tid, NULL, NULL);
    else
        ptrace(PTRACE_SYSCALL, thread->tid, NULL, (long)signal);
}
