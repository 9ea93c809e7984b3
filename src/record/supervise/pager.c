// Anonymous memory is registered with a userfaultfd, so that a thread which touches a missing page
// waits for us. Pages are taken by write-protecting them, copying them here and dropping them; a
// fault gets the copy back, or zeros if there is none. Three things keep the program's bytes right:
//
// - Each system call is seen before it runs, and whatever it could destroy, copy or pin without a
//   fault is put back first (pager_calls.c).
// - The address space itself keeps the userfaultfd open. If we die, missing pages stay missing
//   instead of turning to zeros, and PTRACE_O_EXITKILL then ends the program.
// - No fault is served while pages are being taken, so none sees a page in two places.
#include "src/record/supervise/pager.h"

#include "src/record/kernel.h"
#include "src/record/supervise/inject.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pagemap.h"
#include "src/record/supervise/watch.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>

enum {
    MODES = UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP,
    MESSAGES_AT_ONCE = 16,
    RETRY_US = 1000,
};

struct Pager {
    Memory *memory;
    int uffd, mem;
    GTree *held;     // a page's bytes, by its address
    Ranges *covered; // has been registered; may since have been unmapped
    void *zeros;
};

static int compare_addresses(const void *a, const void *b, void *unused) {
    (void)unused;
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void pager_start(Thread *thread) {
    Memory *memory = thread->memory;
    Injection injection;
    if (thread->session->options.holder != HOLDER_PAGER || memory->pager || memory->pager_refused)
        return;
    memory->pager_refused = true;
    if (!inject_begin(&injection, thread))
        return;
    int mem = thread_open(thread, "mem");
    int uffd = mem < 0 ? -errno : inject_userfaultfd(&injection, 0, 0, true);
    inject_end(&injection);
    if (uffd < 0) {
        if (!injection.failed)
            notify_note(thread, NOTE_UNWATCHED, "got no pager for its anonymous memory: %s",
                        g_strerror(-uffd));
        close(mem);
        return;
    }
    memory->pager = g_new(Pager, 1);
    *memory->pager = (Pager){
        memory,       uffd,
        mem,          g_tree_new_full(compare_addresses, NULL, NULL, g_free),
        ranges_new(), g_malloc0(page_bytes()),
    };
    epoll_ctl(thread->session->poller, EPOLL_CTL_ADD, uffd,
              &(struct epoll_event){EPOLLIN, {.ptr = memory}});
}

void pager_free(Pager *pager) {
    if (!pager)
        return;
    // Closing is not enough while the address space holds the descriptor's file.
    epoll_ctl(pager->memory->session->poller, EPOLL_CTL_DEL, pager->uffd, NULL);
    close(pager->uffd);
    close(pager->mem);
    g_tree_unref(pager->held);
    g_array_unref(pager->covered);
    g_free(pager->zeros);
    g_free(pager);
}

void pager_stop(Memory *memory) {
    pager_uncover(memory->pager);
    g_clear_pointer(&memory->pager, pager_free);
}

// Maps the page, and wakes whoever waits for it. Returns whether it was missing.
static bool fill(Pager *pager, uint64_t page) {
    void *bytes = g_tree_lookup(pager->held, (void *)page);
    struct uffdio_copy copy = {page, (uintptr_t)(bytes ? bytes : pager->zeros), page_bytes()};
    int failed;
    while ((failed = ioctl(pager->uffd, UFFDIO_COPY, &copy)) &&
           (errno == ENOMEM || errno == EAGAIN))
        g_usleep(RETRY_US);
    if (bytes)
        g_tree_remove(pager->held, (void *)page);
    return !failed;
}

bool pager_serve(Pager *pager) {
    struct uffd_msg messages[MESSAGES_AT_ONCE];
    ssize_t size = pager ? read(pager->uffd, messages, sizeof messages) : 0;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *messages; i++) {
        Range page = pages_holding(messages[i].arg.pagefault.address, 1);
        if (fill(pager, page.start))
            continue;
        uffd_write_protect(pager->uffd, page, false);
        ioctl(pager->uffd, UFFDIO_WAKE, &(struct uffdio_range){page.start, page_bytes()});
    }
    return size > 0;
}

void pager_give_back(Pager *pager, Range range) {
    for (GTreeNode *node; pager && (node = g_tree_lower_bound(pager->held, (void *)range.start));) {
        uint64_t page = (uintptr_t)g_tree_node_key(node);
        if (page >= range.end)
            break;
        fill(pager, page);
    }
}

void pager_bring_in(Pager *pager, Range range) {
    for (uint64_t page = range.start; pager && page < range.end; page += page_bytes())
        fill(pager, page);
}

// Through /proc/PID/mem, which fails on a missing page where other ways would wait for us.
bool pager_read(Pager *pager, uint64_t address, void *bytes, size_t size) {
    if (pread(pager->mem, bytes, size, (off_t)address) == (ssize_t)size)
        return true;
    pager_bring_in(pager, pages_holding(address, size));
    return pread(pager->mem, bytes, size, (off_t)address) == (ssize_t)size;
}

// Mappings merge only if they are registered alike, and a program's mremap may rely on that.
void pager_cover(Pager *pager, Range range) {
    if (!pager || !pager->covered->len)
        return;
    if (uffd_register(pager->uffd, range, MODES))
        ranges_add(pager->covered, range);
    else
        ranges_remove(pager->covered, range);
}

void pager_forget(Pager *pager, Range range) {
    if (pager)
        ranges_remove(pager->covered, range);
}

static bool is_anonymous(const ProcMapping *mapping) {
    const char *path = mapping->path;
    return !(mapping->traits & MAPPING_SHARED) &&
           (!*path || !strcmp(path, "[heap]") || !strcmp(path, "[stack]") ||
            g_str_has_prefix(path, "[anon:"));
}

// By a thread that is alive: a leader that has exited shows no mappings.
static GArray *read_mappings(const Memory *memory) {
    GArray *mappings = NULL;
    FOR_EACH_THREAD (thread, memory)
        if (!mappings)
            mappings = proc_mappings(thread->tid);
    return mappings;
}

void pager_uncover(Pager *pager) {
    if (!pager || !pager->covered->len)
        return;
    pager_give_back(pager, (Range){0, UINT64_MAX});
    g_autoptr(GArray) mappings = read_mappings(pager->memory);
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        struct uffdio_range range = {mapping->start, mapping->end - mapping->start};
        if (is_anonymous(mapping))
            ioctl(pager->uffd, UFFDIO_UNREGISTER, &range);
    }
    // Unregistering wakes those who wait for a missing page, but not those who wait to write.
    while (pager_serve(pager))
        continue;
    g_array_set_size(pager->covered, 0);
    memory_mappings_changed(pager->memory);
}

// The heap's last page stays unregistered. What brk adds then joins that page, and is first touched
// at the kernel's speed instead of ours.
static Ranges *cover_all(const Thread *thread) {
    Pager *pager = thread->memory->pager;
    const GArray *mappings = memory_mappings(thread);
    Ranges *covered = ranges_new();
    for (unsigned i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        Range range = {mapping->start, mapping->end};
        if (range.end == pages_holding(pager->memory->heap_end, 0).end)
            range.end -= page_bytes();
        if (!is_anonymous(mapping) || range_is_empty(range))
            continue;
        Range known = ranges_first_within(pager->covered, range);
        if (!memcmp(&known, &range, sizeof range) || uffd_register(pager->uffd, range, MODES)) {
            ranges_add(covered, range);
            ranges_add(pager->covered, range);
        }
    }
    return covered;
}

void pager_find_pages(const Thread *thread, Ranges *pages) {
    const Memory *memory = thread->memory;
    g_autoptr(Ranges) covered = cover_all(thread);
    // Other processes read the arguments, and the kernel reads robust lists as a thread dies.
    // Neither would wait for us.
    ranges_remove(covered, pages_holding(memory->first_sp, UINT64_MAX));
    FOR_EACH_RANGE (range, covered)
        pagemap_anonymous_pages(memory, *range, true, pages);
    FOR_EACH_THREAD (other, memory)
        ranges_remove(pages, pages_holding(thread_robust_list(other), 3 * sizeof(uint64_t)));
}

static bool hold(Pager *pager, uint64_t page) {
    void *bytes = g_malloc(page_bytes());
    if (pread(pager->mem, bytes, page_bytes(), (off_t)page) != (ssize_t)page_bytes()) {
        g_free(bytes);
        return false;
    }
    g_tree_insert(pager->held, (void *)page, bytes);
    return true;
}

void pager_take(const Thread *thread, Ranges *pages) {
    Pager *pager = thread->memory->pager;
    g_autoptr(Ranges) wanted = g_array_copy(pages);
    // A lone thread needs no protection, but the request also proves that the range is registered.
    FOR_EACH_RANGE (range, wanted) {
        bool is_shared = thread->memory->threads->len > 1;
        if (!uffd_write_protect(pager->uffd, *range, is_shared)) {
            uffd_write_protect(pager->uffd, *range, false);
            ranges_remove(pages, *range);
            continue;
        }
        for (uint64_t page = range->start; page < range->end; page += page_bytes()) {
            if (hold(pager, page))
                continue;
            uffd_write_protect(pager->uffd, pages_holding(page, 1), false);
            ranges_remove(pages, pages_holding(page, 1));
        }
    }
}

void pager_dropped(Pager *pager, const Ranges *pages, const Ranges *refused) {
    g_autoptr(Ranges) kept = g_array_copy((Ranges *)pages);
    ranges_keep_only(kept, refused);
    FOR_EACH_RANGE (range, kept) {
        pager_give_back(pager, *range);
        uffd_write_protect(pager->uffd, *range, false);
    }
}
