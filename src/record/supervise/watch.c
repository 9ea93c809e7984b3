#include "src/record/supervise/watch.h"

#include "src/record/kernel.h"
#include "src/record/supervise/inject.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pagemap.h"
#include "src/record/supervise/read_only.h"

#include <errno.h>
#include <string.h>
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

static bool is_io_uring(const char *path) {
    return !g_strcmp0(path, "anon_inode:[io_uring]");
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

static void advise(Thread *thread, Range range, int advice) {
    inject_one(thread,
               (Call){SYS_madvise, {range.start, range_length(range), advice, INJECTED_CALL_TAG}});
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

// Returns 0 or an errno.
static int watch_range(Thread *thread, Range range) {
    if (!uffd_register(thread->memory->uffd, range, UFFDIO_REGISTER_MODE_WP))
        return errno;
    prevent_huge_pages(thread, range);
    return 0;
}

static void note_unwatched(const Thread *thread, const char *path, int cause) {
    if (cause == ESRCH || cause == ENOMEM) // the process is ending
        return;
    notify_note(thread, NOTE_UNWATCHED, "maps %s, which was not watched: %s", path,
                cause == EPERM ? "the mapping is shared and read-only" : g_strerror(cause));
}

static void watch_mappings(Thread *thread, bool is_new_child) {
    memory_mappings_changed(thread->memory);
    const GArray *mappings = memory_mappings(thread);
    for (unsigned i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        Range range = {mapping->start, mapping->end};
        thread->memory->has_io_uring |= is_io_uring(mapping->path);
        int cause = is_in_page_cache(mapping->path) ? watch_range(thread, range) : 0;
        if (cause == EPERM && is_new_child && read_only_make_inherited_private(thread, mapping))
            cause = watch_range(thread, range);
        if (cause)
            note_unwatched(thread, mapping->path, cause);
    }
    memory_mappings_changed(thread->memory);
}

void watch_all(Thread *thread) {
    watch_mappings(thread, false);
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
    memory_listen(memory, memory->uffd);
    // A running process may have locked or advised its mappings, which mapping again would undo.
    watch_mappings(thread, !memory->arming_due && !thread->session->ending);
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
    memory->has_io_uring |= is_io_uring(path);
    if (!path || flags & MAP_HUGETLB || !is_in_page_cache(path))
        return false;
    // Populating a private, writable mapping copies every page, so that none is the file's.
    bool is_copied = (flags & MAP_TYPE) == MAP_PRIVATE && call->arguments[2] & PROT_WRITE;
    if (flags & MAP_POPULATE && !is_copied)
        advise(thread, range, MADV_DONTNEED);
    int cause = watch_range(thread, range);
    if (cause == EPERM && !thread->session->ending && read_only_make_private(thread, call))
        cause = watch_range(thread, range);
    if (cause)
        note_unwatched(thread, path, cause);
    return is_shared_memory(path);
}

void watch_mremap(Thread *thread, const Call *call) {
    Range to = pages_holding(call->result, call->arguments[2]);
    read_only_moved(thread->memory, call->arguments[0], to);
    if (range_length(to) >= huge_page_bytes && pagemap_is_registered(thread->memory, to.start))
        prevent_huge_pages(thread, to);
}

void watch_take_messages(Memory *memory) {
    struct uffd_msg message;
    // The thread runs on as its message is read, so the move must bear an earlier time.
    for (uint64_t before = clock_now();
         read(memory->uffd, &message, sizeof message) == sizeof message; before = clock_now()) {
        Range to = pages_holding(message.arg.remap.to, message.arg.remap.len);
        read_only_moved(memory, message.arg.remap.from, to);
        notify_moved(memory, before, message.arg.remap.from, to);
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
