#include "src/record/supervise/inject.h"

#include "src/record/kernel.h"
#include "src/record/supervise/interrupted.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pagemap.h"
#include "src/record/supervise/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/rseq.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    SCRATCH_HINT = 1 << 20, // far from where the kernel would put the program's next mapping
    SCRATCH_BYTES = IOV_MAX * sizeof(struct iovec),
    MOST_BORROWED_BYTES = 2048,
    CALLS_IN_A_BATCH = 3, // mmap, process_madvise and munmap
};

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

static int64_t inject_madvise(Injection *injection, Range range, int advice) {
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

// Memory for a call's arguments.
static int64_t map_scratch(Injection *injection) {
    return inject(injection, (Call){SYS_mmap,
                                    {SCRATCH_HINT, SCRATCH_BYTES, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1}});
}

static void unmap_scratch(Injection *injection, int64_t scratch) {
    if (scratch > 0)
        inject(injection, (Call){SYS_munmap, {scratch, SCRATCH_BYTES, 0, INJECTED_CALL_TAG}});
}

int inject_open(Injection *injection, const char *path) {
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW;
    int64_t scratch = strlen(path) < SCRATCH_BYTES ? map_scratch(injection) : -1, result = -EFAULT;
    if (scratch > 0 && thread_write(injection->thread, scratch, path, strlen(path) + 1))
        result = inject(injection, (Call){SYS_openat, {AT_FDCWD, scratch, flags}});
    unmap_scratch(injection, scratch);
    return (int)result;
}

// A poll request that waits for no event never ends, and belongs to the address space. No call that
// closes descriptors can reach it.
static int64_t hold_in_poll_request(Injection *injection, int fd) {
    struct {
        aio_context_t context;
        uint64_t list;
        struct iocb request;
    } block = {.request = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = fd}};
    Thread *thread = injection->thread;
    int64_t scratch = map_scratch(injection), result = scratch;
    block.list = scratch + offsetof(typeof(block), request);
    if (result > 0)
        result = thread_write(thread, scratch, &block, sizeof block)
                     ? inject(injection, (Call){SYS_io_setup, {1, scratch}})
                     : -EFAULT;
    uint64_t list = scratch + offsetof(typeof(block), list);
    if (!result)
        result = thread_read(thread, scratch, &block.context, sizeof block.context)
                     ? inject(injection, (Call){SYS_io_submit, {block.context, 1, list}})
                     : -EFAULT;
    unmap_scratch(injection, scratch);
    return result;
}

static int take_descriptor(pid_t pid, int theirs, uint64_t features) {
    int process = syscall(SYS_pidfd_open, pid, 0);
    int ours = process < 0 ? -1 : syscall(SYS_pidfd_getfd, process, theirs, 0);
    struct uffdio_api api = {.api = UFFD_API, .features = features};
    int result = ours < 0 || ioctl(ours, UFFDIO_API, &api) ? -errno : ours;
    if (ours >= 0 && result < 0)
        close(ours);
    if (process >= 0)
        close(process);
    return result;
}

int inject_userfaultfd(Injection *injection, int flags, uint64_t features, bool keep_alive) {
    int theirs = inject(injection, (Call){SYS_userfaultfd, {flags | O_CLOEXEC | O_NONBLOCK}});
    if (theirs < 0)
        return theirs;
    int ours = take_descriptor(injection->thread->pid, theirs, features);
    int64_t held = ours >= 0 && keep_alive ? hold_in_poll_request(injection, theirs) : 0;
    inject(injection, (Call){SYS_close, {theirs}});
    if (held < 0)
        close(ours);
    return held < 0 ? held : ours;
}

// Returns how many of the ranges were done, or -1 if the kernel cannot do this (before 6.15).
static int advise_batch(Injection *injection, uint64_t scratch, const Range *ranges, int count,
                        int advice) {
    g_autofree struct iovec *list = g_new(struct iovec, count);
    for (int i = 0; i < count; i++)
        list[i] = (struct iovec){(void *)ranges[i].start, range_length(ranges[i])};
    if (!thread_write(injection->thread, scratch, list, count * sizeof *list))
        return 0;
    int64_t bytes =
        inject(injection, (Call){SYS_process_madvise, {PIDFD_SELF_THREAD, scratch, count, advice}});
    if (bytes == -EBADF || bytes == -ENOSYS || bytes == -EPERM)
        return -1;
    int done = 0;
    while (done < count && (bytes -= (int64_t)list[done].iov_len) >= 0)
        done++;
    return done;
}

static void advise_all(Injection *injection, int64_t scratch, const Ranges *ranges, int advice,
                       Ranges *refused) {
    Session *session = injection->thread->session;
    const Range *list = (const Range *)ranges->data;
    for (unsigned at = 0; at < ranges->len;) {
        if (scratch > 0 && !session->cannot_batch) {
            int count = MIN(ranges->len - at, IOV_MAX);
            int done = advise_batch(injection, scratch, list + at, count, advice);
            session->cannot_batch = done < 0;
            at += MAX(done, 0);
            if (done == count)
                continue;
        }
        if (inject_madvise(injection, list[at], advice))
            ranges_add(refused, list[at]);
        at++;
    }
}

// Where a signal frame would go, if those bytes can be saved and put back with nobody noticing; or
// 0.
static uint64_t borrow_stack(const Injection *injection, void *saved, size_t size) {
    const Memory *memory = injection->thread->memory;
    uint64_t end = machine_registers(&injection->saved).sp - red_zone_bytes, start = end - size;
    bool is_private = memory->threads->len == 1 && !memory->has_io_uring &&
                      range_is_empty(range_common(injection->needed, (Range){start, end}));
    return is_private && size <= MOST_BORROWED_BYTES && pagemap_is_anonymous(memory, start) &&
                   pagemap_is_anonymous(memory, end - 1) &&
                   thread_read(injection->thread, start, saved, size)
               ? start
               : 0;
}

void inject_advice(Injection *injection, const Ranges *ranges, int advice, Ranges *refused) {
    char saved[MOST_BORROWED_BYTES];
    size_t size = ranges->len * sizeof(struct iovec);
    bool may_batch = ranges->len > 1 && !injection->thread->session->cannot_batch;
    uint64_t borrowed = may_batch ? borrow_stack(injection, saved, size) : 0;
    if (borrowed &&
        range_is_empty(ranges_first_within(ranges, (Range){borrowed, borrowed + size}))) {
        advise_all(injection, (int64_t)borrowed, ranges, advice, refused);
        thread_write(injection->thread, borrowed, saved, size);
        return;
    }
    int64_t scratch = may_batch && ranges->len > CALLS_IN_A_BATCH ? map_scratch(injection) : 0;
    advise_all(injection, scratch, ranges, advice, refused);
    unmap_scratch(injection, scratch);
}
