// Errands that take several injected calls.
#include "src/record/kernel.h"
#include "src/record/supervise/inject.h"
#include "src/record/supervise/pagemap.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    SCRATCH_HINT = 1 << 20, // far from where the kernel would put the program's next mapping
    SCRATCH_BYTES = IOV_MAX * sizeof(struct iovec),
    MOST_BORROWED_BYTES = 2048,
    CALLS_IN_A_BATCH = 3, // mmap, process_madvise and munmap
};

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
    // Reading the context's ring maps it, so that the call leaves no fault in the trace.
    char ring;
    if (!result)
        result = thread_read(thread, scratch, &block.context, sizeof block.context) &&
                         thread_read(thread, block.context, &ring, 1)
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
