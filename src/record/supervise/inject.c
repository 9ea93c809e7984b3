#include "src/record/supervise/inject.h"

#include "src/record/supervise/interrupted.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pagemap.h"
#include "src/record/supervise/pager.h"

#include <errno.h>
#include <linux/rseq.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

uint64_t thread_auxiliary(const Thread *thread, uint64_t type) {
    size_t size = 0;
    g_autofree uint64_t *words = (uint64_t *)proc_read(thread->tid, "auxv", &size);
    for (size_t i = 0; words && i + 1 < size / sizeof *words; i += 2)
        if (words[i] == type)
            return words[i + 1];
    return 0;
}

// The vDSO has a system-call instruction, needs no disk, and is never armed. Reading the
// instruction maps its page without a fault of the thread's own.
static bool find_call_instruction(Injection *injection) {
    Thread *thread = injection->thread;
    Memory *memory = thread->memory;
    if (!memory->call_instruction) {
        const uint8_t *ours = (const uint8_t *)getauxval(AT_SYSINFO_EHDR);
        const uint8_t *found = ours ? machine_find_call_instruction(ours, 2 * page_bytes()) : NULL;
        uint64_t theirs = thread_auxiliary(thread, AT_SYSINFO_EHDR);
        memory->call_instruction = found && theirs ? theirs + (found - ours) : 0;
    }
    uint8_t code[4];
    injection->code_was_absent = pagemap_is_absent(memory, memory->call_instruction);
    return thread_read(thread, memory->call_instruction, code, sizeof code) &&
           machine_find_call_instruction(code, sizeof code) == code;
}

// The kernel aborts a restartable sequence that it finds interrupted. It would find the thread in
// the vDSO instead, and the sequence would later run on as if nothing had happened.
static void abort_restartable_sequence(Injection *injection) {
    Thread *thread = injection->thread;
    struct __ptrace_rseq_configuration where = {0};
    ptrace(PTRACE_GET_RSEQ_CONFIGURATION, thread->tid, sizeof where, &where);
    if (!where.rseq_abi_pointer)
        return;
    injection->needed = pages_holding(where.rseq_abi_pointer, where.rseq_abi_size);
    pager_bring_in(thread->memory->pager, injection->needed);
    uint64_t current, ip = machine_registers(&injection->saved).ip;
    struct rseq_cs sequence;
    if (thread_read(thread, where.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &current,
                    sizeof current) &&
        current && thread_read(thread, current, &sequence, sizeof sequence) &&
        ip - sequence.start_ip < sequence.post_commit_offset)
        machine_jump(&injection->saved, sequence.abort_ip);
}

static bool has_own_filter(const Thread *thread) {
    g_autofree char *status = proc_read(thread->tid, "status", NULL);
    return status_mask(status, "Seccomp") == 1 || // the strict mode
           status_mask(status, "Seccomp_filters") > thread->session->own_filters;
}

static bool set_options(const Thread *thread, int options) {
    return !ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, TRACE_OPTIONS | options);
}

bool inject_begin(Injection *injection, Thread *thread) {
    *injection = (Injection){thread};
    if (!machine_get(thread->tid, &injection->saved))
        return false;
    if (!find_call_instruction(injection)) {
        if (errno != ESRCH)
            notify_note(thread, NOTE_UNWATCHED, "was not watched fully: its memory cannot be read");
        return false;
    }
    // Only a tracer with CAP_SYS_ADMIN may suspend a filter.
    int options = PTRACE_O_EXITKILL | (has_own_filter(thread) ? PTRACE_O_SUSPEND_SECCOMP : 0);
    if (!set_options(thread, options)) {
        if (errno != ESRCH)
            notify_note(thread, NOTE_UNWATCHED,
                        "was not watched fully: its seccomp filter might kill it for the calls "
                        "that this takes (root can suspend the filter)");
        return false;
    }
    abort_restartable_sequence(injection);
    injection->needs_trap = call_was_interrupted(machine_call(&injection->saved));
    uint64_t all = UINT64_MAX;
    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof all, &injection->saved_mask);
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof all, &all);
    return true;
}

static void defer(Session *session, Waited waited) {
    // A later status means that the thread has left the earlier stop, by death or another's exec.
    for (unsigned i = session->deferred->len; i--;)
        if (g_array_index(session->deferred, Waited, i).tid == waited.tid &&
            WIFSTOPPED(g_array_index(session->deferred, Waited, i).status))
            g_array_remove_index(session->deferred, i);
    g_array_append_val(session->deferred, waited);
    Thread *thread = session_thread(session, waited.tid);
    if (thread)
        thread->parked = NOT_PARKED;
}

// Waits for any thread, because the death of a leader is not reported until the others are reaped.
static bool wait_for_stop(Thread *thread, int *status) {
    for (pid_t tid; (tid = waitpid(-1, status, __WALL)) > 0;) {
        bool is_exec = *status >> 16 == PTRACE_EVENT_EXEC;
        if (tid == thread->tid && WIFSTOPPED(*status) && !is_exec)
            return true;
        defer(thread->session, (Waited){tid, *status});
        if (tid == thread->tid)
            break;
    }
    return false;
}

static bool run_to_call_stop(Injection *injection) {
    pid_t tid = injection->thread->tid;
    for (int signal = 0, status; !injection->failed;) {
        injection->failed =
            ptrace(PTRACE_SYSCALL, tid, NULL, signal) || !wait_for_stop(injection->thread, &status);
        if (injection->failed || WSTOPSIG(status) == SYSCALL_STOP)
            break;
        // A real SIGSTOP takes effect now. This thread joins the stop when it is next trapped.
        siginfo_t info;
        bool is_real = !(status >> 16) && !ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) &&
                       !is_doorbell_signal(&info);
        signal = is_real ? WSTOPSIG(status) : 0;
        injection->needs_trap |= status >> 16 == PTRACE_EVENT_STOP;
    }
    return !injection->failed;
}

static bool enter_call(Injection *injection, const Call *call) {
    Machine machine = injection->saved;
    machine_prepare_call(&machine, injection->thread->memory->call_instruction, call);
    injection->failed = injection->failed || !machine_set(injection->thread->tid, &machine);
    return run_to_call_stop(injection);
}

int64_t inject(Injection *injection, Call call) {
    Machine machine;
    if (!enter_call(injection, &call) || !run_to_call_stop(injection) ||
        !machine_get(injection->thread->tid, &machine))
        return -ESRCH;
    return machine_call(&machine).result;
}

int64_t inject_madvise(Injection *injection, Range range, int advice) {
    return inject(injection, (Call){SYS_madvise,
                                    {range.start, range_length(range), advice, INJECTED_CALL_TAG}});
}

static void restore_mask_and_options(Injection *injection) {
    Thread *thread = injection->thread;
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof injection->saved_mask, &injection->saved_mask);
    set_options(thread, thread->dies_with_us ? PTRACE_O_EXITKILL : 0);
}

void inject_end(Injection *injection) {
    Thread *thread = injection->thread;
    if (injection->code_was_absent)
        inject_madvise(injection, pages_holding(thread->memory->call_instruction, 1),
                       MADV_DONTNEED);
    if (injection->failed)
        return;
    machine_set(thread->tid, &injection->saved);
    if (injection->needs_trap)
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    restore_mask_and_options(injection);
}

int64_t inject_one(Thread *thread, Call call) {
    Injection injection;
    if (!inject_begin(&injection, thread))
        return -EPERM;
    int64_t result = inject(&injection, call);
    inject_end(&injection);
    return result;
}

bool inject_exec(Injection *injection, uint64_t path, uint64_t arguments, uint64_t environment) {
    Machine machine;
    if (!enter_call(injection, &(Call){SYS_execve, {path, arguments, environment}}) ||
        !machine_get(injection->thread->tid, &machine))
        return false;
    // If the call fails, the program starts as it is.
    machine_jump(&machine, machine_registers(&injection->saved).ip);
    machine_set(injection->thread->tid, &machine);
    restore_mask_and_options(injection);
    return true;
}
