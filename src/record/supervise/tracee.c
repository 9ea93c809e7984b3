#include "src/record/supervise/tracee.h"

#include "src/record/supervise/one_core.h"
#include "src/record/supervise/pager.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/uio.h>

GPtrArray *session_threads(const Session *session) {
    GPtrArray *threads = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, session->threads);
    for (void *thread; g_hash_table_iter_next(&iterator, NULL, &thread);)
        g_ptr_array_add(threads, thread);
    return threads;
}

Thread *session_thread(const Session *session, pid_t tid) {
    return g_hash_table_lookup(session->threads, GINT_TO_POINTER(tid));
}

Memory *memory_new(Session *session, MemoryState state) {
    Memory *memory = g_new(Memory, 1);
    *memory = (Memory){
        .session = session,
        .threads = g_ptr_array_new(),
        .state = session->leaving ? MEMORY_UNWATCHED : state,
        .uffd = -1,
        .pagemap = -1,
        .made_private = ranges_new(),
        .locked = ranges_new(),
        .notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return memory;
}

Memory *memory_forked(const Memory *parent) {
    Memory *memory = memory_new(parent->session, MEMORY_NEW);
    memory->call_instruction = parent->call_instruction;
    memory->first_sp = parent->first_sp;
    memory->sharing_due = parent->sharing_due;
    memory->heap_end = parent->heap_end;
    g_array_append_vals(memory->made_private, parent->made_private->data,
                        parent->made_private->len);
    return memory;
}

void memory_listen(Memory *memory, int uffd) {
    epoll_ctl(memory->session->poller, EPOLL_CTL_ADD, uffd,
              &(struct epoll_event){EPOLLIN, {.ptr = memory}});
}

void memory_close_uffd(const Memory *memory, int uffd) {
    if (uffd < 0)
        return;
    // Closing is not enough while anything else holds the descriptor's file.
    epoll_ctl(memory->session->poller, EPOLL_CTL_DEL, uffd, NULL);
    close(uffd);
}

static void close_descriptors(Memory *memory) {
    memory_close_uffd(memory, memory->uffd);
    if (memory->pagemap >= 0)
        close(memory->pagemap);
    memory->uffd = memory->pagemap = -1;
}

static void memory_free(Memory *memory) {
    pager_free(memory->pager);
    close_descriptors(memory);
    memory_mappings_changed(memory);
    g_ptr_array_unref(memory->threads);
    g_array_unref(memory->made_private);
    g_array_unref(memory->locked);
    g_hash_table_unref(memory->notes);
    g_free(memory);
}

void memory_unwatch(Memory *memory) {
    pager_stop(memory);
    close_descriptors(memory);
    memory->state = MEMORY_UNWATCHED;
    memory->arming_due = memory->sharing_due = false;
    g_array_set_size(memory->made_private, 0);
    FOR_EACH_THREAD (thread, memory)
        thread_close_bells(thread);
}

const GArray *memory_mappings(const Thread *thread) {
    Memory *memory = thread->memory;
    if (!memory->mappings)
        memory->mappings = proc_mappings(thread->tid);
    if (!memory->mappings)
        memory->mappings = g_array_new(false, false, sizeof(ProcMapping));
    return memory->mappings;
}

void memory_mappings_changed(Memory *memory) {
    g_clear_pointer(&memory->mappings, g_array_unref);
}

Thread *thread_new(Memory *memory, pid_t pid, pid_t tid) {
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){
        .session = memory->session,
        .memory = memory,
        .pid = pid,
        .tid = tid,
        .leaving = memory->session->leaving,
        .call.number = NO_CALL,
        .credited_at = clock_now(),
    };
    memory->hidden_threads++;
    g_ptr_array_add(memory->threads, thread);
    g_hash_table_insert(memory->session->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

void thread_free(Thread *thread) {
    if (!thread)
        return;
    Memory *memory = thread->memory;
    one_core_release(memory);
    thread_close_bells(thread);
    thread->session->may_ring[thread->tid] = 0;
    g_hash_table_remove(thread->session->threads, GINT_TO_POINTER(thread->tid));
    memory->hidden_threads -= !thread->stops_at_calls;
    g_ptr_array_remove_fast(memory->threads, thread);
    if (!memory->threads->len)
        memory_free(memory);
    g_free(thread->remainder);
    g_free(thread);
}

void thread_interrupt(Thread *thread) {
    thread->interrupted = true;
    ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
}

void thread_close_bells(Thread *thread) {
    for (BellKind kind = 0; kind < BELL_COUNT; kind++)
        g_clear_pointer(&thread->bells[kind], doorbell_close);
}

void thread_set_alarm(Thread *thread, uint64_t time) {
    thread->alarm = time;
    if (time && (!thread->session->alarm || time < thread->session->alarm))
        thread->session->alarm = time;
}

void thread_park(Thread *thread, Parking reason, uint64_t patience) {
    thread->parked = reason;
    thread->session->has_parked = true;
    thread_set_alarm(thread, clock_now() + patience);
}

void thread_set_dies_with_us(Thread *thread, bool dies) {
    if (dies != thread->dies_with_us)
        ptrace(PTRACE_SETOPTIONS, thread->tid, NULL,
               TRACE_OPTIONS | (dies ? PTRACE_O_EXITKILL : 0));
    thread->dies_with_us = dies;
}

void thread_let_process_go(Thread *thread) {
    bool shared = false;
    FOR_EACH_THREAD (other, thread->memory) {
        shared |= other->pid != thread->pid;
        if (other->pid != thread->pid || other->leaving)
            continue;
        other->leaving = true;
        thread_interrupt(other);
    }
    // A vfork child's parent is watched on: nothing is armed until the child has left its memory.
    if (!shared || thread->memory->pager)
        memory_unwatch(thread->memory);
}

bool thread_read(const Thread *thread, uint64_t address, void *bytes, size_t size) {
    if (pager_is_holding(thread->memory->pager))
        return pager_read(thread->memory->pager, address, bytes, size);
    struct iovec ours = {bytes, size}, theirs = {(void *)address, size};
    return process_vm_readv(thread->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

bool thread_write(const Thread *thread, uint64_t address, const void *bytes, size_t size) {
    struct iovec ours = {(void *)bytes, size}, theirs = {(void *)address, size};
    return process_vm_writev(thread->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

char *thread_read_path(const Thread *thread, uint64_t address) {
    char *path = task_read_path(thread->tid, address);
    if (path || !pager_is_holding(thread->memory->pager))
        return path;
    pager_bring_in(thread->memory->pager, pages_holding(address, PATH_MAX));
    return task_read_path(thread->tid, address);
}

bool thread_descriptor_status(const Thread *thread, int fd, struct statx *file) {
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", thread->tid, fd);
    return !statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, file);
}

int task_open(pid_t tid, const char *proc_name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, proc_name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

char *task_read_path(pid_t tid, uint64_t address) {
    char path[PATH_MAX], *found = NULL;
    int mem = task_open(tid, "mem");
    // A page at a time, so as to map none that the program has not asked for.
    for (size_t length = 0, step; !found && length < sizeof path; length += step) {
        step = MIN(sizeof path - length, page_bytes() - (address + length) % page_bytes());
        if (pread(mem, path + length, step, (off_t)(address + length)) != (ssize_t)step)
            break;
        found = memchr(path + length, 0, step) ? g_strdup(path) : NULL;
    }
    if (mem >= 0)
        close(mem);
    return found;
}

char task_state(pid_t tid) {
    g_autofree char *stat = proc_read(tid, "stat", NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    return name_end ? name_end[2] : 0;
}

uint32_t task_birth(pid_t tid) {
    return proc_start_ticks(tid) << 1 | 1;
}

uint64_t status_mask(const char *status, const char *field) {
    g_autofree char *label = g_strdup_printf("\n%s:", field);
    const char *found = status ? strstr(status, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 16) : 0;
}

bool task_has_stop_pending(pid_t tid) {
    g_autofree char *status = proc_read(tid, "status", NULL);
    return status_mask(status, "SigPnd") >> (SIGSTOP - 1) & 1;
}
