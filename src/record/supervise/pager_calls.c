// Most system calls reach the program's memory by faulting, and wait for the pager like any thread.
// These are the ones that do not.
#include "src/record/kernel.h"
#include "src/record/supervise/calls.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pager.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static const Range everything = {0, UINT64_MAX};

uint64_t thread_robust_list(const Thread *thread) {
    uint64_t head = 0;
    size_t size;
    syscall(SYS_get_robust_list, thread->tid, &head, &size);
    return head;
}

static bool holds_robust_mutex(const Thread *thread) {
    uint64_t head = thread_robust_list(thread), first;
    return head && thread_read(thread, head, &first, sizeof first) && first != head;
}

// The other operations change the word themselves, and fail with EFAULT instead of waiting.
static bool is_plain_futex(const Call *call) {
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    return operation <= FUTEX_CMP_REQUEUE || operation == FUTEX_WAIT_BITSET ||
           operation == FUTEX_WAKE_BITSET;
}

// Terminals, sockets and files have requests of their own; any other driver might pin pages.
static bool is_plain_ioctl(const Thread *thread, const Call *call) {
    struct statx file;
    int family = _IOC_TYPE(call->arguments[1]);
    return family == 'T' || !thread_descriptor_status(thread, (int)call->arguments[0], &file) ||
           S_ISSOCK(file.stx_mode) || S_ISDIR(file.stx_mode) || S_ISBLK(file.stx_mode) ||
           family == _IOC_TYPE(FS_IOC_GETFLAGS) || family == _IOC_TYPE(FICLONE);
}

static bool opens_memory_file(const Thread *thread, const Call *call) {
    g_autofree char *path = thread_read_path(thread, call->arguments[1]);
    g_autofree char *name = path ? g_path_get_basename(path) : NULL;
    return !g_strcmp0(name, "mem") || !g_strcmp0(name, "pagemap");
}

// What the call does that no pager can live with, or NULL.
static const char *obstacle_in(const Thread *thread, const Call *call) {
    switch (call->number) {
    case SYS_io_uring_setup:
    case SYS_io_uring_enter:
    case SYS_io_uring_register:
    case SYS_io_setup:
        return "used asynchronous I/O";
    case SYS_userfaultfd:
        return "made a userfaultfd of its own";
    case SYS_vmsplice:
    case SYS_process_madvise:
    case SYS_mlockall:
    case SYS_bpf:
        return "pinned or advised its pages in bulk";
    case SYS_ioctl:
        return is_plain_ioctl(thread, call) ? NULL : "gave a driver access to its memory";
    case SYS_openat:
    case SYS_openat2:
        return opens_memory_file(thread, call) ? "looked at memory through /proc" : NULL;
    case SYS_prctl:
        return call->arguments[0] == PR_SET_MM ? "moved the bounds of its memory" : NULL;
    case FOREIGN_CALL:
        return "made a 32-bit system call";
    default:
        return NULL;
    }
}

static bool is_mere_hint(uint64_t advice) {
    return advice <= MADV_WILLNEED || advice == MADV_HUGEPAGE || advice == MADV_NOHUGEPAGE;
}

static void before_mmap(Pager *pager, const Call *call) {
    uint64_t flags = call->arguments[3];
    // Filled before it can be registered, such a mapping would never merge with its neighbours.
    if (call->arguments[0] && flags & MAP_ANONYMOUS && flags & (MAP_POPULATE | MAP_LOCKED))
        pager_uncover(pager);
    else if (flags & MAP_FIXED)
        pager_give_back(pager, pages_holding(call->arguments[0], call->arguments[1]));
}

// Pages that are about to be destroyed go back too, since the call may fail.
static void give_back_for(Thread *thread, const Call *call) {
    Memory *memory = thread->memory;
    Pager *pager = memory->pager;
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_mmap:
        before_mmap(pager, call);
        break;
    case SYS_mremap:
        if (arguments[3] & MREMAP_FIXED)
            pager_give_back(pager, pages_holding(arguments[4], arguments[2]));
        pager_give_back(pager, pages_holding(arguments[0], arguments[1]));
        break;
    case SYS_madvise:
    case SYS_munmap:
    case SYS_mincore:
        if (call->number != SYS_madvise || !is_mere_hint(arguments[2]))
            pager_give_back(pager, pages_holding(arguments[0], arguments[1]));
        break;
    case SYS_brk:
        if (arguments[0])
            pager_give_back(pager, (Range){pages_holding(arguments[0], 0).end, memory->heap_end});
        break;
    case SYS_shmat:
        pager_give_back(pager, arguments[1] ? everything : (Range){0});
        break;
    case SYS_clone:
    case SYS_clone3:
        if (!(call_clone_arguments(thread, call).flags & CLONE_VM)) {
            pager_give_back(pager, everything);
            memory->arming_due = true;
        }
        break;
    case SYS_futex:
        if (!is_plain_futex(call)) {
            pager_bring_in(pager, pages_holding(arguments[0], sizeof(int)));
            pager_bring_in(pager, pages_holding(arguments[4], sizeof(int)));
        }
        break;
    case SYS_exit:
    case SYS_exit_group:
    case SYS_execve:
    case SYS_execveat:
        pager_bring_in(pager, pages_holding(thread->clear_tid, sizeof(int)));
        pager_give_back(pager, holds_robust_mutex(thread) ? everything : (Range){0});
        break;
    default:
        break;
    }
}

void pager_before_call(Thread *thread) {
    if (!thread->memory->pager)
        return;
    const char *obstacle = obstacle_in(thread, &thread->call);
    if (obstacle) {
        notify_note(thread, NOTE_UNWATCHED,
                    "%s, so the re-use of its anonymous pages was not watched from then on",
                    obstacle);
        pager_stop(thread->memory);
    } else {
        give_back_for(thread, &thread->call);
    }
}

void pager_after_call(Thread *thread, const Call *call) {
    Memory *memory = thread->memory;
    const uint64_t *arguments = call->arguments;
    if (call->number == SYS_brk) {
        pager_forget(memory->pager, (Range){pages_holding(call->result, 0).end,
                                            pages_holding(memory->heap_end, 0).end});
        memory->heap_end = call->result;
    } else if (call->number == SYS_mremap) {
        pager_cover(memory->pager, pages_holding(call->result, arguments[2]));
    } else if (call->number == SYS_mmap && arguments[3] & MAP_ANONYMOUS &&
               (arguments[3] & MAP_TYPE) == MAP_PRIVATE && !(arguments[3] & MAP_HUGETLB)) {
        pager_cover(memory->pager, pages_holding(call->result, arguments[1]));
    }
}

// A core dump takes only the pages that are there.
void pager_before_signal(Thread *thread, int signal) {
    static const int dumping[] = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,  SIGQUIT,
                                  SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < G_N_ELEMENTS(dumping); i++)
        if (signal == dumping[i])
            pager_stop(thread->memory);
}

// A read from a file may be a device writing to pinned pages. It ends soon, unlike one from a pipe.
static bool reads_from_stream(const Thread *thread) {
    struct statx file;
    return thread_descriptor_status(thread, (int)thread->call.arguments[0], &file) &&
           !S_ISREG(file.stx_mode) && !S_ISBLK(file.stx_mode);
}

bool pager_must_wait_for(const Thread *thread) {
    if (!thread->in_call)
        return false;
    switch (thread->call.number) {
    case SYS_accept:
    case SYS_accept4:
    case SYS_clock_nanosleep:
    case SYS_connect:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_flock:
    case SYS_nanosleep:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_sched_yield:
    case SYS_sendmsg:
    case SYS_sendto:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_write:
    case SYS_writev:
        return false;
    case SYS_futex:
        return !is_plain_futex(&thread->call);
    case SYS_read:
    case SYS_readv:
        return !reads_from_stream(thread);
    case SYS_exit:
        return task_state(thread->tid) != 'Z';
    default:
        return true;
    }
}
