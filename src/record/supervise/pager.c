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
#include "src/record/supervise/one_core.h"
#include "src/record/supervise/pagemap.h"
#include "src/record/supervise/watch.h"

#include <errno.h>
#include <string.h>

enum {
    MODES = UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP,
    MESSAGES_AT_ONCE = 16,
    RETRY_US = 1000,
};

struct Pager {
    Memory *memory;
    int uffd, mem;   // -1 until pages are first taken
    GTree *held;     // a page's bytes, by its address
    Ranges *covered; // has been registered; may since have been unmapped
    Ranges *mapped;  // the covered pages in the sample that are mapped, and some that no longer are
    void *zeros;
};

static int compare_addresses(const void *a, const void *b, void *unused) {
    (void)unused;
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void pager_start(Memory *memory) {
    if (memory->session->options.holder != HOLDER_PAGER || memory->pager_refused ||
        memory->session->ending)
        return;
    memory->pager_refused = true;
    memory->pager = g_new(Pager, 1);
    *memory->pager = (Pager){
        .memory = memory,
        .uffd = -1,
        .mem = -1,
        .held = g_tree_new_full(compare_addresses, NULL, NULL, g_free),
        .covered = ranges_new(),
        .mapped = ranges_new(),
        .zeros = g_malloc0(page_bytes()),
    };
}

// Put off until it is needed, because it adds tens of milliseconds to the program's exit.
static bool open_descriptors(Pager *pager, Injection *injection) {
    Thread *thread = injection->thread;
    pager->mem = task_open(thread->tid, "mem");
    pager->uffd =
        pager->mem < 0 ? -errno : inject_userfaultfd(injection, 0, UFFD_FEATURE_THREAD_ID, true);
    if (pager->uffd >= 0) {
        memory_listen(pager->memory, pager->uffd);
        notify_note(
            thread, NOTE_REMARK,
            "ran under --user-pager, which sees no re-use of .data or of the tops of stacks");
        return true;
    }
    if (!injection->failed)
        notify_note(thread, NOTE_UNWATCHED, "got no pager for its anonymous memory: %s",
                    g_strerror(-pager->uffd));
    return false;
}

void pager_free(Pager *pager) {
    if (!pager)
        return;
    memory_close_uffd(pager->memory, pager->uffd);
    if (pager->mem >= 0)
        close(pager->mem);
    g_tree_unref(pager->held);
    g_array_unref(pager->covered);
    g_array_unref(pager->mapped);
    g_free(pager->zeros);
    g_free(pager);
}

void pager_stop(Memory *memory) {
    pager_uncover(memory->pager);
    one_core_release(memory);
    g_clear_pointer(&memory->pager, pager_free);
}

static void add_sample(const Pager *pager, Ranges *ranges, Range range) {
    uint64_t size = page_bytes();
    for (uint64_t page = range.start; page < range.end; page += size)
        if (sample_includes(&pager->memory->session->options, 0, page / size))
            ranges_add(ranges, (Range){page, page + size});
}

static void add_mapped_sample(const Pager *pager, Ranges *ranges, Range within) {
    g_autoptr(Ranges) present = ranges_new();
    pagemap_anonymous_pages(pager->memory, within, true, present);
    FOR_EACH_RANGE (range, present)
        add_sample(pager, ranges, *range);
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
    if (bytes || !failed)
        add_sample(pager, pager->mapped, pages_holding(page, 1));
    return !failed;
}

// NULL if the fault is another process's, or the id is that of a PID namespace of the program's
// own.
static Thread *waiting_thread(const Pager *pager, const struct uffd_msg *fault) {
    Thread *thread = session_thread(pager->memory->session, (pid_t)fault->arg.pagefault.feat.ptid);
    return thread && thread->memory == pager->memory ? thread : NULL;
}

bool pager_serve(Pager *pager) {
    struct uffd_msg messages[MESSAGES_AT_ONCE];
    ssize_t size = pager && pager->uffd >= 0 ? read(pager->uffd, messages, sizeof messages) : 0;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *messages; i++) {
        Range page = pages_holding(messages[i].arg.pagefault.address, 1);
        one_core_on_fault(waiting_thread(pager, &messages[i]));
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
    if (!pager_is_holding(pager))
        return;
    for (uint64_t page = range.start; page < range.end; page += page_bytes())
        fill(pager, page);
}

bool pager_is_holding(const Pager *pager) {
    return pager && pager->covered->len;
}

// Through /proc/PID/mem, which fails on a missing page where other ways would wait for us.
bool pager_read(Pager *pager, uint64_t address, void *bytes, size_t size) {
    if (pread(pager->mem, bytes, size, (off_t)address) == (ssize_t)size)
        return true;
    pager_bring_in(pager, pages_holding(address, size));
    return pread(pager->mem, bytes, size, (off_t)address) == (ssize_t)size;
}

// From now on no page of the range is mapped without our knowledge.
static void cover(Pager *pager, Range range) {
    if (uffd_register(pager->uffd, range, MODES)) {
        ranges_add(pager->covered, range);
        add_mapped_sample(pager, pager->mapped, range);
    } else {
        ranges_remove(pager->covered, range);
    }
}

// Mappings merge only if they are registered alike, and a program's mremap may rely on that.
void pager_cover(Pager *pager, Range range) {
    if (pager_is_holding(pager))
        cover(pager, range);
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
    if (!pager_is_holding(pager))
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
    g_array_set_size(pager->mapped, 0);
    memory_mappings_changed(pager->memory);
}

// One range for each mapping. The heap's last page is left out: what brk adds then joins that page,
// and is first touched at the kernel's speed instead of ours.
static GArray *anonymous_mappings(const Thread *thread) {
    const GArray *mappings = memory_mappings(thread);
    GArray *found = g_array_new(false, false, sizeof(Range));
    for (unsigned i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        Range range = {mapping->start, mapping->end};
        if (range.end == pages_holding(thread->memory->heap_end, 0).end)
            range.end -= page_bytes();
        if (is_anonymous(mapping) && !range_is_empty(range))
            g_array_append_val(found, range);
    }
    return found;
}

// The first part of `range` that is not registered, or an empty range.
static Range first_uncovered(const Pager *pager, Range range) {
    Range covered = ranges_first_within(pager->covered, range);
    if (!range_is_empty(covered) && covered.start == range.start) {
        range.start = covered.end;
        covered = ranges_first_within(pager->covered, range);
    }
    return (Range){range.start, range_is_empty(covered) ? range.end : covered.start};
}

void pager_find_pages(const Thread *thread, Ranges *pages) {
    const Memory *memory = thread->memory;
    Pager *pager = memory->pager;
    g_autoptr(GArray) mappings = anonymous_mappings(thread);
    ranges_keep_only(pager->mapped, mappings);
    ranges_add_all(pages, pager->mapped);
    FOR_EACH_RANGE (mapping, mappings)
        for (Range rest = *mapping, part; !range_is_empty(part = first_uncovered(pager, rest));
             rest.start = part.end)
            add_mapped_sample(pager, pages, part);
    // Other processes read the arguments, and the kernel reads robust lists as a thread dies.
    // Neither would wait for us.
    ranges_remove(pages, pages_holding(memory->first_sp, UINT64_MAX));
    FOR_EACH_THREAD (other, memory)
        ranges_remove(pages, pages_holding(thread_robust_list(other), 3 * sizeof(uint64_t)));
}

// Also leaves in `wanted` only what the kernel confirms is registered, whatever we believe.
static void cover_all(const Thread *thread, Ranges *wanted) {
    Pager *pager = thread->memory->pager;
    g_autoptr(GArray) mappings = anonymous_mappings(thread);
    FOR_EACH_RANGE (mapping, mappings) {
        for (Range rest = *mapping, part; !range_is_empty(part = first_uncovered(pager, rest));
             rest.start = part.end)
            cover(pager, part);
        if (!range_is_empty(ranges_first_within(wanted, *mapping)) &&
            !uffd_register(pager->uffd, *mapping, MODES))
            ranges_remove(wanted, *mapping);
    }
}

static void hold(Pager *pager, Range range, Ranges *held) {
    if (pager->memory->threads->len > 1 && !uffd_write_protect(pager->uffd, range, true)) {
        uffd_write_protect(pager->uffd, range, false);
        return;
    }
    for (uint64_t page = range.start; page < range.end; page += page_bytes()) {
        g_autofree void *bytes = g_malloc(page_bytes());
        if (pread(pager->mem, bytes, page_bytes(), (off_t)page) == (ssize_t)page_bytes()) {
            g_tree_insert(pager->held, (void *)page, g_steal_pointer(&bytes));
            ranges_add(held, pages_holding(page, 1));
        } else {
            uffd_write_protect(pager->uffd, pages_holding(page, 1), false);
        }
    }
}

void pager_take(Injection *injection, Ranges *pages) {
    Memory *memory = injection->thread->memory;
    Pager *pager = memory->pager;
    g_autoptr(Ranges) wanted = g_array_copy(pages);
    g_array_set_size(pages, 0);
    if (!wanted->len)
        return;
    if (pager->uffd < 0 && !open_descriptors(pager, injection)) {
        pager_stop(memory);
        return;
    }
    cover_all(injection->thread, wanted);
    pager_bring_in(pager, injection->needed);
    FOR_EACH_RANGE (range, wanted)
        hold(pager, *range, pages);
    ranges_remove_all(pager->mapped, wanted);
}

void pager_dropped(Pager *pager, const Ranges *pages, const Ranges *refused) {
    g_autoptr(Ranges) kept = g_array_copy((Ranges *)pages);
    ranges_keep_only(kept, refused);
    FOR_EACH_RANGE (range, kept) {
        pager_give_back(pager, *range);
        uffd_write_protect(pager->uffd, *range, false);
    }
}
