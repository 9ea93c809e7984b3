#include "src/record/supervise/one_core.h"

#include <sys/syscall.h>

enum { FAULTS_IN_A_ROW = 8 };
// After this long the scheduler may choose again: the core may have become a busy one.
static const uint64_t LONGEST_STAY = 20 * MILLISECOND;

// Files of /proc have no size.
static bool may_be_in_proc(const Thread *thread, uint64_t fd) {
    struct statx file;
    return thread_descriptor_status(thread, (int)fd, &file) && S_ISREG(file.stx_mode) &&
           !file.stx_size;
}

static bool call_involves_cpus(const Thread *thread) {
    const Call *call = &thread->call;
    switch (call->number) {
    case SYS_sched_getaffinity:
    case SYS_sched_setaffinity:
    case SYS_sched_setattr:
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
    case SYS_execveat:
        return true;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_splice:
        return may_be_in_proc(thread, call->arguments[0]);
    case SYS_sendfile:
        return may_be_in_proc(thread, call->arguments[1]);
    default:
        return false;
    }
}

static void release(OneCore *core) {
    cpu_set_t now;
    if (!core->since)
        return;
    // Someone outside may have chosen other CPUs for it meanwhile.
    if (!sched_getaffinity(core->thread->tid, sizeof now, &now) && CPU_EQUAL(&now, &core->shared))
        sched_setaffinity(core->thread->tid, sizeof core->theirs, &core->theirs);
    sched_setaffinity(0, sizeof core->ours, &core->ours);
    core->since = 0;
}

static void bind_to_our_core(OneCore *core) {
    const Thread *thread = core->thread;
    FOR_EACH_THREAD (other, thread->memory)
        if (other->in_call && call_involves_cpus(other))
            return;
    int cpu = sched_getcpu();
    if (sched_getaffinity(0, sizeof core->ours, &core->ours) ||
        sched_getaffinity(thread->tid, sizeof core->theirs, &core->theirs) ||
        !CPU_ISSET(cpu, &core->theirs))
        return;
    CPU_ZERO(&core->shared);
    CPU_SET(cpu, &core->shared);
    if (sched_setaffinity(thread->tid, sizeof core->shared, &core->shared))
        return;
    sched_setaffinity(0, sizeof core->shared, &core->shared);
    core->since = clock_now();
}

void one_core_on_fault(Thread *thread) {
    if (!thread)
        return;
    OneCore *core = &thread->session->one_core;
    if (thread != core->thread || (core->since && clock_now() - core->since > LONGEST_STAY)) {
        release(core);
        core->thread = thread;
        core->faults = 0;
    }
    if (!core->since && ++core->faults >= FAULTS_IN_A_ROW && thread->dies_with_us)
        bind_to_our_core(core);
}

void one_core_before_call(const Thread *thread) {
    OneCore *core = &thread->session->one_core;
    if (core->since && call_involves_cpus(thread))
        release(core);
}

void one_core_release(const Memory *memory) {
    OneCore *core = &memory->session->one_core;
    if (core->thread && core->thread->memory == memory) {
        release(core);
        core->thread = NULL;
    }
}
