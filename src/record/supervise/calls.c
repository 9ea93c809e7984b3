#include "src/record/supervise/calls.h"

#include "src/record/kernel.h"
#include "src/record/reads.h"
#include "src/record/supervise/exempt.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/one_core.h"
#include "src/record/supervise/pager.h"
#include "src/record/supervise/read_only.h"
#include "src/record/supervise/watch.h"

#include <sys/syscall.h>

bool call_rings(const Call *call) {
    return call->number == SYS_mmap || call->number == SYS_mprotect || call->number == SYS_brk ||
           call->number == SYS_pkey_mprotect || call->number == SYS_shmat ||
           call->number == SYS_remap_file_pages;
}

static bool call_changes_mappings(const Call *call) {
    return call_rings(call) || call->number == SYS_munmap || call->number == SYS_mremap ||
           call->number == SYS_shmdt || call->number == FOREIGN_CALL;
}

static bool may_change_mappings(const Thread *other) {
    if (!other->seen || !other->stops_at_calls)
        return true;
    // The child of a clone or vfork that is under way is not ours yet, or may have been let go.
    return other->in_call && (call_changes_mappings(&other->call) ||
                              other->call.number == SYS_clone || other->call.number == SYS_clone3);
}

bool calls_leave_mappings_alone(const Thread *thread) {
    FOR_EACH_THREAD (other, thread->memory)
        if (other != thread &&
            (may_change_mappings(other) || (thread->memory->pager && pager_must_wait_for(other))))
            return false;
    return true;
}

struct clone_args call_clone_arguments(const Thread *thread, const Call *call) {
    struct clone_args arguments = {0};
    if (call->number == SYS_clone3)
        thread_read(thread, call->arguments[0], &arguments, CLONE_ARGS_SIZE_VER0);
    else if (call->number == SYS_clone)
        arguments = (struct clone_args){.flags = (uint32_t)call->arguments[0],
                                        .child_tid = machine_clone_child_tid(call)};
    return arguments;
}

static void report_read(const Thread *thread, const Call *call) {
    // Describing the other calls reads the program's memory, which could wait for our own pager.
    if (thread->memory->pager && call->number != SYS_read && call->number != SYS_pread64)
        return;
    g_autofree MapEvent *event =
        reading_call_describe(thread->pid, thread->tid, call->number, call->arguments);
    if (event) {
        event->event.type = SAW_READ;
        notify(thread, &event->event);
    }
}

static void before_ioctl(Thread *thread, const Call *call) {
    struct uffdio_range range;
    if ((uint32_t)call->arguments[1] == UFFDIO_REGISTER &&
        thread->memory->state == MEMORY_WATCHED &&
        thread_read(thread, call->arguments[2], &range, sizeof range))
        watch_give_way(thread, pages_holding(range.start, range.len));
}

void calls_enter(Thread *thread) {
    const Call *call = &thread->call;
    pager_before_call(thread);
    one_core_before_call(thread);
    if (thread->session->options.report_reads && thread->memory->state == MEMORY_WATCHED)
        report_read(thread, call);
    switch (call->number) {
    case SYS_munmap:
    case SYS_mremap:
    case SYS_madvise:
        notify_call(thread, SAW_CALL, call);
        break;
    case SYS_clone:
    case SYS_clone3:
        if (call_clone_arguments(thread, call).flags & CLONE_UNTRACED)
            exempt_before_untraced_clone(thread);
        break;
    case SYS_execve:
    case SYS_execveat:
        exempt_before_exec(thread, call);
        break;
    case SYS_ptrace:
        exempt_before_ptrace(thread, call);
        break;
    case SYS_ioctl:
        before_ioctl(thread, call);
        break;
    case SYS_userfaultfd:
        thread->credit = MAX(thread->credit, CREDIT_AT_FORK);
        break;
    case SYS_io_uring_setup:
        thread->memory->has_io_uring = true;
        break;
    case SYS_set_tid_address:
        thread->clear_tid = call->arguments[0];
        break;
    default:
        break;
    }
}

static void watch_result(Thread *thread, const Call *call) {
    switch (call->number) {
    case SYS_mmap:
        if (watch_mmap(thread, call))
            thread->credit = MAX(thread->credit, CREDIT_AT_FORK);
        break;
    case SYS_mremap:
        watch_mremap(thread, call);
        break;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        read_only_refuse_writing(thread, call);
        break;
    case SYS_shmat:
    case SYS_remap_file_pages:
        watch_all(thread);
        break;
    case SYS_munlock:
    case SYS_munlockall:
        g_array_set_size(thread->memory->locked, 0);
        break;
    default:
        break;
    }
}

void calls_return(Thread *thread, const Call *call) {
    if (call_changes_mappings(call))
        memory_mappings_changed(thread->memory);
    if (call->number == SYS_mmap || call->number == SYS_mremap || call->number == SYS_brk)
        notify_call(thread, SAW_RETURN, call);
    if (thread->memory->state != MEMORY_WATCHED || call->result < 0)
        return;
    watch_result(thread, call);
    pager_after_call(thread, call);
}
