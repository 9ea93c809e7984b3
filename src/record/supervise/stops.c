#include "src/record/supervise/stops.h"

#include "src/record/supervise/calls.h"
#include "src/record/supervise/exempt.h"
#include "src/record/supervise/interrupted.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pager.h"
#include "src/record/supervise/read_only.h"
#include "src/record/supervise/rearm.h"
#include "src/record/supervise/watch.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/wait.h>

// A stop at every system call shows the most, but costs tens of microseconds a call. So each thread
// earns credit with time and spends it on stops, and one that runs out gets a doorbell instead.
enum { NS_PER_CREDIT = 1000000, CREDIT_TO_RETURN = 64 };

static void earn_credit(Thread *thread) {
    uint64_t earned = (clock_now() - thread->credited_at) / NS_PER_CREDIT;
    thread->credited_at += earned * NS_PER_CREDIT;
    if (thread->memory->state == MEMORY_WATCHED)
        thread->credit = (int)MIN(thread->credit + earned, (uint64_t)CREDIT_AT_FORK);
}

static bool must_stop_at_calls(Thread *thread) {
    const Memory *memory = thread->memory;
    const SupervisorOptions *options = &thread->session->options;
    if (thread->in_call || thread->repeating || thread->remainder || thread->leaving)
        return true;
    if (memory->state != MEMORY_WATCHED)
        return memory->state == MEMORY_NEW;
    // Dropping pages is safe only while it is known what the other threads are doing.
    bool will_drop =
        options->level == LEVEL_REFERENCES || memory->arming_due || memory->sharing_due;
    return (will_drop && memory->threads->len > 1) || options->report_reads || memory->pager ||
           !thread->session->doorbells_work || thread->cannot_ring;
}

static bool hang_mapping_bell(Thread *thread) {
    Doorbell **bell = &thread->bells[BELL_MAPPINGS];
    if (*bell)
        doorbell_enable(*bell, true);
    else
        *bell = doorbell_open(BELL_MAPPINGS, thread->tid, 0);
    thread->cannot_ring = !*bell;
    return *bell;
}

static bool chooses_call_stops(Thread *thread) {
    earn_credit(thread);
    if (must_stop_at_calls(thread) ||
        thread->credit > (thread->stops_at_calls ? 0 : CREDIT_TO_RETURN))
        return true;
    if (thread->memory->state != MEMORY_WATCHED)
        return false;
    if (!thread->stops_at_calls && thread->bells[BELL_MAPPINGS])
        return false;
    return exempt_is_debugger(thread) || !hang_mapping_bell(thread);
}

static void set_call_stops(Thread *thread, bool wanted) {
    Memory *memory = thread->memory;
    if (wanted == thread->stops_at_calls)
        return;
    thread->stops_at_calls = wanted;
    memory->hidden_threads += wanted ? -1 : 1;
    memory_mappings_changed(memory);
    if (wanted)
        doorbell_enable(thread->bells[BELL_MAPPINGS], false);
    if (thread->session->options.report_calls && memory->hidden_threads == !wanted)
        notify_plain(thread, wanted ? SAW_CALLS_SHOWN : SAW_CALLS_HIDDEN);
}

// A doorbell's signal that is still pending would stop the thread for good.
static bool try_to_detach(Thread *thread, int signal) {
    thread_close_bells(thread);
    if (thread->remainder || (!thread->job_stopped && task_has_stop_pending(thread->tid)))
        return false;
    set_call_stops(thread, false);
    if (ptrace(PTRACE_DETACH, thread->tid, NULL, signal))
        return false;
    thread_free(thread);
    return true;
}

void stops_resume(Thread *thread, int signal) {
    if (thread->parked || (thread->leaving && try_to_detach(thread, signal)))
        return;
    set_call_stops(thread, chooses_call_stops(thread));
    // A leader that has exited could not be reached to undo this.
    bool is_exiting = thread->in_call && thread->call.number == SYS_exit;
    thread_set_dies_with_us(thread, thread->remainder || (thread->memory->pager && !is_exiting));
    bool has_bell = thread->bells[BELL_MAPPINGS] || thread->bells[BELL_CLOCK];
    if (has_bell && !thread->birth)
        thread->birth = task_birth(thread->tid);
    thread->session->may_ring[thread->tid] = has_bell && !thread->job_stopped ? thread->birth : 0;
    ptrace(thread->job_stopped      ? PTRACE_LISTEN
           : thread->stops_at_calls ? PTRACE_SYSCALL
                                    : PTRACE_CONT,
           thread->tid, NULL, signal);
}

// Does what was waiting for a stop at which calls can be injected.
static void catch_up(Thread *thread) {
    if (thread->leaving || thread->remainder)
        return;
    if (thread->memory->state == MEMORY_NEW)
        watch_begin(thread);
    if (thread->memory->sharing_due && calls_leave_mappings_alone(thread))
        read_only_share_again(thread);
    if (thread->memory->state == MEMORY_WATCHED)
        rearm_catch_up(thread);
}

static void on_call_entry(Thread *thread, const struct __ptrace_syscall_info *info) {
    thread->call = machine_entered_call(info->arch, info->entry.nr, info->entry.args);
    thread->in_call = true;
    if (!thread->repeating)
        thread->called_at = clock_now();
    if (thread->credit && !call_rings(&thread->call))
        thread->credit--;
    calls_enter(thread);
}

static void on_call_exit(Thread *thread, int64_t result) {
    thread->in_call = false;
    thread->call.result = result;
    if (interrupted_call_exits(thread, result))
        return;
    if (thread->just_execed && !thread->leaving)
        exempt_after_exec(thread);
    else
        calls_return(thread, &thread->call);
    thread->just_execed = false;
    // This stop has taken the place of the trap that we asked for.
    if (thread->interrupted)
        interrupted_needlessly(thread);
    // Injecting would lose the signal mask that a call such as ppoll has put in force, which
    // matters if a real signal is what ended it.
    if (thread->interrupted || !call_was_interrupted(thread->call))
        catch_up(thread);
}

static void on_call_stop(Thread *thread) {
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread->tid, sizeof info, &info) <= 0)
        return;
    thread->sp = info.stack_pointer;
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
        on_call_entry(thread, &info);
    else
        on_call_exit(thread, info.exit.rval);
}

// The bell rings inside the call, so the call's arguments are still in the registers.
static void on_mapping_bell(Thread *thread) {
    unsigned files;
    Machine machine;
    if (!doorbell_take(thread->bells[BELL_MAPPINGS], &files) || thread->stops_at_calls ||
        !machine_get(thread->tid, &machine))
        return;
    Call call = machine_call(&machine);
    if (call_rings(&call))
        calls_return(thread, &call);
    bool explained = call.number == SYS_mmap ? files <= 1 : call_rings(&call) || !files;
    if (!explained && thread->memory->state == MEMORY_WATCHED)
        watch_all(thread);
    // Our own calls may have rung it too, and that signal is still to come.
    if (thread->bells[BELL_MAPPINGS])
        doorbell_take(thread->bells[BELL_MAPPINGS], &files);
}

static void on_doorbell(Thread *thread, const siginfo_t *signal) {
    if (!thread->stops_at_calls)
        memory_mappings_changed(thread->memory);
    if (doorbell_sent(thread->bells[BELL_MAPPINGS], signal))
        on_mapping_bell(thread);
    // The kernel may send the signal a moment late, when the thread is in its next call.
    interrupted_needlessly(thread);
    if (thread->memory->state == MEMORY_WATCHED && !thread->leaving && !thread->remainder)
        rearm_on_doorbell(thread, signal);
}

// Returns the signal to deliver.
static int on_signal(Thread *thread, int signal) {
    siginfo_t info;
    if (signal == SIGSTOP && !ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) &&
        is_doorbell_signal(&info)) {
        on_doorbell(thread, &info);
        return 0;
    }
    g_autofree char *status = proc_read(thread->tid, "status", NULL);
    bool is_caught = status_mask(status, "SigCgt") >> (signal - 1) & 1;
    bool is_harmless =
        signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
    if (status_mask(status, "SigIgn") >> (signal - 1) & 1 || (is_harmless && !is_caught)) {
        interrupted_needlessly(thread);
        return signal;
    }
    interrupted_rightly(thread);
    if (!is_caught)
        pager_before_signal(thread, signal);
    return signal;
}

static void on_trap(Thread *thread, int signal) {
    thread->job_stopped = signal != SIGTRAP;
    if (thread->job_stopped) {
        interrupted_rightly(thread);
        return;
    }
    // SIGCONT traps every thread, and discards the signal of a doorbell that has just rung.
    if (thread->bells[BELL_MAPPINGS] && !thread->remainder)
        on_mapping_bell(thread);
    interrupted_needlessly(thread);
    catch_up(thread);
}

static bool is_our_tracee(pid_t tid) {
    siginfo_t info;
    return !waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

static void on_clone(Thread *parent) {
    Session *session = parent->session;
    unsigned long tid;
    Machine machine;
    if (ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &tid) || !machine_get(parent->tid, &machine))
        return;
    parent->call = machine_call(&machine);
    parent->in_call = true;
    if (!is_our_tracee(tid))
        return;
    struct clone_args asked = call_clone_arguments(parent, &parent->call);
    bool is_thread = asked.flags & CLONE_THREAD;
    Memory *memory = asked.flags & CLONE_VM ? parent->memory : memory_forked(parent->memory);
    Thread *child = thread_new(memory, is_thread ? parent->pid : (pid_t)tid, tid);
    child->leaving |= parent->leaving;
    child->is_vfork_child = asked.flags & CLONE_VFORK;
    child->dies_with_us = parent->dies_with_us;
    child->clear_tid = asked.flags & CLONE_CHILD_CLEARTID ? asked.child_tid : 0;
    child->credit = is_thread ? CREDIT_FOR_THREAD : CREDIT_AT_FORK;
    if (!is_thread && parent->memory->state == MEMORY_WATCHED)
        parent->credit = MAX(parent->credit, CREDIT_AT_EXEC);
    void *status;
    if (g_hash_table_steal_extended(session->newborn, GINT_TO_POINTER(tid), NULL, &status))
        g_array_append_val(session->deferred, ((Waited){tid, GPOINTER_TO_INT(status)}));
}

// A parent that is killed inside fork, or loses to another thread's exec, never reports its child.
static gboolean release_if_orphan(void *key, void *status, void *argument) {
    (void)status;
    pid_t tid = GPOINTER_TO_INT(key);
    if (proc_status_number(tid, "Tgid") != tid)
        return false;
    const Thread *parent = session_thread(argument, (pid_t)proc_status_number(tid, "PPid"));
    return (!parent || parent->just_execed) && !ptrace(PTRACE_DETACH, tid, NULL, 0);
}

static void on_exec(Session *session, pid_t pid) {
    // Whichever thread calls execve takes the leader's id.
    unsigned long former = pid;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
    Thread *old = session_thread(session, (pid_t)former);
    bool leaving = !old || old->leaving, dies_with_us = old && old->dies_with_us;
    thread_free(old);
    thread_free(session_thread(session, pid));

    Thread *thread = thread_new(memory_new(session, MEMORY_NEW), pid, pid);
    thread->leaving |= leaving || proc_is_ptrace(pid);
    thread->dies_with_us = dies_with_us;
    thread->seen = thread->in_call = thread->just_execed = true;
    thread->credit = CREDIT_AT_EXEC;
    if (!thread->leaving)
        notify_command(thread);
    g_hash_table_foreach_remove(session->newborn, release_if_orphan, session);
    stops_resume(thread, 0);
}

void stops_handle(Session *session, Waited waited) {
    Thread *thread = session_thread(session, waited.tid);
    int event = waited.status >> 16, signal = WSTOPSIG(waited.status), deliver = 0;
    if (!WIFSTOPPED(waited.status)) {
        thread_free(thread);
        g_hash_table_remove(session->newborn, GINT_TO_POINTER(waited.tid));
        g_hash_table_foreach_remove(session->newborn, release_if_orphan, session);
        return;
    }
    if (event == PTRACE_EVENT_EXEC) {
        on_exec(session, waited.tid);
        return;
    }
    if (!thread) {
        g_hash_table_insert(session->newborn, GINT_TO_POINTER(waited.tid),
                            GINT_TO_POINTER(waited.status));
        return;
    }
    thread->seen = true;
    thread->job_stopped = false;
    if (signal == SYSCALL_STOP)
        on_call_stop(thread);
    else if (event == PTRACE_EVENT_STOP)
        on_trap(thread, signal);
    else if (event)
        on_clone(thread);
    else
        deliver = on_signal(thread, signal);
    thread->interrupted &= thread->in_call;
    stops_resume(thread, deliver);
}
