#include "src/record/supervise/watch.h"

#include "src/record/kernel.h"
#include "src/record/supervise/inject.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pager.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { MOST_MARKED_BLOCKS = 2048 };

bool uffd_register(int uffd, Range range, uint64_t mode) {
    struct uffdio_register request = {{range.start, range_length(range)}, mode};
    return !ioctl(uffd, UFFDIO_REGISTER, &request);
}

bool uffd_write_protect(int uffd, Range range, bool protect) {
    struct uffdio_writeprotect request = {{range.start, range_length(range)},
                                          protect ? UFFDIO_WRITEPROTECT_MODE_WP : 0};
    return !ioctl(uffd, UFFDIO_WRITEPROTECT, &request);
}

static bool is_shared_memory(const char *path) {
    return g_str_has_prefix(path, "/dev/shm/") || g_str_has_prefix(path, "/memfd:") ||
           g_str_has_prefix(path, "/SYSV") || g_str_has_prefix(path, "[anon_shmem:") ||
           !strcmp(path, "/dev/zero (deleted)");
}

// A driver's pages may not come back once they are dropped.
static bool is_in_page_cache(const char *path) {
    static const char *const others[] = {"/dev/",    "/sys/",      "/proc/",        "/[aio]",
                                         "/dmabuf:", "/secretmem", "/anon_hugepage"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (g_str_has_prefix(path, others[i]))
            return is_shared_memory(path);
    return path[0] == '/' || is_shared_memory(path);
}

static void inject_once(Thread *thread, Call *call) {
    Injection injection;
    call->result = -EPERM;
    if (!inject_begin(&injection, thread))
        return;
    call->result = inject(&injection, *call);
    inject_end(&injection);
}

static void advise(Thread *thread, Range range, int advice) {
    inject_once(thread, &(Call){SYS_madvise,
                                {range.start, range_length(range), advice, INJECTED_CALL_TAG}});
}

// A file is mapped a huge page at a time only where there is no page table, and write-protecting
// one page keeps a table there. MADV_NOHUGEPAGE needs no tables, but can never be undone and keeps
// mappings from merging, so it is for the largest only.
static void prevent_huge_pages(Thread *thread, Range range) {
    uint64_t first = (range.start + huge_page_bytes - 1) / huge_page_bytes;
    uint64_t last = range.end / huge_page_bytes;
    if (last > first + MOST_MARKED_BLOCKS) {
        advise(thread, range, MADV_NOHUGEPAGE);
        return;
    }
    for (uint64_t block = first; block < last; block++)
        uffd_write_protect(thread->memory->uffd, pages_holding(block * huge_page_bytes, 1), true);
}

static bool watch_range(Thread *thread, Range range) {
    if (!uffd_register(thread->memory->uffd, range, UFFDIO_REGISTER_MODE_WP))
        return false;
    prevent_huge_pages(thread, range);
    return true;
}

static void note_unwatched(const Thread *thread, const char *path, int cause) {
    if (cause == ESRCH || cause == ENOMEM) // the process is ending
        return;
    notify_note(thread, NOTE_UNWATCHED, "maps %s, which was not watched: %s", path,
                cause == EPERM ? "the mapping is shared and read-only" : g_strerror(cause));
}

void watch_all(Thread *thread) {
    memory_mappings_changed(thread->memory);
    const GArray *mappings = memory_mappings(thread);
    for (unsigned i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (is_in_page_cache(mapping->path) &&
            !watch_range(thread, (Range){mapping->start, mapping->end}))
            note_unwatched(thread, mapping->path, errno);
    }
}

void watch_begin(Thread *thread) {
    Memory *memory = thread->memory;
    Injection injection;
    memory->pagemap = task_open(thread->tid, "pagemap");
    if (!inject_begin(&injection, thread)) {
        memory_unwatch(memory);
        return;
    }
    // Without the event, a mapping that mremap moves would lose its registration.
    uint64_t features = UFFD_FEATURE_WP_ASYNC | UFFD_FEATURE_EVENT_REMAP;
    memory->uffd = inject_userfaultfd(&injection, UFFD_USER_MODE_ONLY, features, false);
    inject_end(&injection);
    if (memory->uffd < 0) {
        if (!injection.failed)
            notify_note(thread, NOTE_UNWATCHED, "was not watched: no userfaultfd: %s",
                        g_strerror(-memory->uffd));
        memory_unwatch(memory);
        return;
    }
    memory->state = MEMORY_WATCHED;
    epoll_ctl(thread->session->poller, EPOLL_CTL_ADD, memory->uffd,
              &(struct epoll_event){EPOLLIN, {.ptr = memory}});
    watch_all(thread);
}

// Only a mapping that could be made writable can be registered. A private one shows the same bytes,
// other processes' later writes included, as long as this process cannot write to it.
static bool map_again_as_private(Thread *thread, Call call, Range range) {
    uint64_t address = call.arguments[0] = call.result;
    call.arguments[3] &= ~(uint64_t)(MAP_TYPE | MAP_FIXED_NOREPLACE | MAP_POPULATE);
    call.arguments[3] |= MAP_PRIVATE | MAP_FIXED;
    if (!(call.arguments[3] & MAP_SYNC))
        inject_once(thread, &call);
    errno = EPERM;
    if (call.arguments[3] & MAP_SYNC || (uint64_t)call.result != address)
        return false;
    ranges_add(thread->memory->made_private, range);
    return watch_range(thread, range);
}

static char *mapped_path(const Thread *thread, const Call *call) {
    if (call->arguments[3] & MAP_ANONYMOUS)
        return g_strdup((call->arguments[3] & MAP_TYPE) == MAP_PRIVATE ? ""
                                                                       : "/dev/zero (deleted)");
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", thread->tid, (int)call->arguments[4]);
    return g_file_read_link(link, NULL);
}

bool watch_mmap(Thread *thread, const Call *call) {
    Memory *memory = thread->memory;
    Range range = pages_holding(call->result, call->arguments[1]);
    uint64_t flags = call->arguments[3];
    ranges_remove(memory->made_private, range);
    ranges_remove(memory->locked, range);
    g_autofree char *path = mapped_path(thread, call);
    if (!path)
        note_unwatched(thread, "a file", errno);
    if (!path || flags & MAP_HUGETLB || !is_in_page_cache(path))
        return false;
    // Populating a private, writable mapping copies every page, so that none is the file's.
    bool is_copied = (flags & MAP_TYPE) == MAP_PRIVATE && call->arguments[2] & PROT_WRITE;
    if (flags & MAP_POPULATE && !is_copied)
        advise(thread, range, MADV_DONTNEED);
    if (!watch_range(thread, range) &&
        !(errno == EPERM && map_again_as_private(thread, *call, range)))
        note_unwatched(thread, path, errno);
    return is_shared_memory(path);
}

static void move_made_private(Memory *memory, Range from, Range to) {
    bool is_ours = !range_is_empty(ranges_first_within(memory->made_private, from));
    ranges_remove(memory->made_private, to);
    if (is_ours)
        ranges_add(memory->made_private, to);
}

void watch_mremap(Thread *thread, const Call *call) {
    Range to = pages_holding(call->result, call->arguments[2]);
    move_made_private(thread->memory, pages_holding(call->arguments[0], 1), to);
    // This does nothing to a range that is not registered.
    if (range_length(to) / huge_page_bytes <= MOST_MARKED_BLOCKS)
        prevent_huge_pages(thread, to);
}

void watch_take_messages(Memory *memory) {
    struct uffd_msg message;
    while (read(memory->uffd, &message, sizeof message) == sizeof message)
        move_made_private(memory, pages_holding(message.arg.remap.from, 1),
                          pages_holding(message.arg.remap.to, message.arg.remap.len));
}

void watch_mprotect(Thread *thread, const Call *call) {
    Range rest = pages_holding(call->arguments[0], call->arguments[1]);
    uint64_t protection = call->arguments[2];
    Range part = ranges_first_within(thread->memory->made_private, rest);
    Machine machine;
    if (!(protection & PROT_WRITE) || range_is_empty(part))
        return;
    for (; !range_is_empty(part); part = ranges_first_within(thread->memory->made_private, rest)) {
        uint64_t before = (protection & ~PROT_WRITE) | PROT_READ;
        inject_once(thread, &(Call){SYS_mprotect, {part.start, range_length(part), before}});
        rest.start = part.end;
    }
    if (machine_get(thread->tid, &machine)) {
        machine_set_result(&machine, -EACCES);
        machine_set(thread->tid, &machine);
    }
}

void watch_give_way(Thread *thread, Range range) {
    const GArray *mappings = memory_mappings(thread);
    for (unsigned i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (!range_is_empty(range_common(range, (Range){mapping->start, mapping->end})) &&
            is_in_page_cache(mapping->path)) {
            notify_note(thread, NOTE_UNWATCHED,
                        "was no longer watched once it used a userfaultfd of its own");
            memory_unwatch(thread->memory);
            return;
        }
    }
}
