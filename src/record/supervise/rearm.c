// MADV_DONTNEED unmaps a file page and loses nothing. On a page that the process has copied, or on
// anonymous memory, it throws the bytes away. So pagemap is asked which pages are the file's, and
// that answer must stay true until the call has run. The thread that makes the call is stopped. Any
// other could make it false in two ways:
//
// - By changing the mappings. Threads that share memory stop at every system call, and are held
//   there while we work. If one is inside such a call already, arming waits for its return, and
//   so does the thread whose window is full.
// - By writing to a private mapping. Those are armed only while nothing else can write at all.
//
// Anonymous pages go to swap, which is safe at any time, or to the pager, which has its own rules.
#include "src/record/supervise/rearm.h"

#include "src/record/supervise/calls.h"
#include "src/record/supervise/inject.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pagemap.h"
#include "src/record/supervise/pager.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static const uint64_t PATIENCE = 500 * MILLISECOND; // with another thread's system call

enum {
    CHECKS_PER_WINDOW = 8,  // at most; the window is overshot by that share
    STACK_KEPT = 16 * 1024, // above each stack pointer, for callers to be named from
};

typedef struct {
    Ranges *files;
    Ranges *spans; // to drop `files` in fewer calls
    Ranges *anonymous;
} Pages;

static void pages_clear(Pages *pages) {
    g_array_unref(pages->files);
    g_array_unref(pages->spans);
    g_array_unref(pages->anonymous);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pages, pages_clear)

static uint64_t window_of(const SupervisorOptions *options) {
    return options->window / MAX(options->sample_one_in, 1);
}

static bool is_asleep(const Thread *other) {
    int operation = (int)other->call.arguments[1] & FUTEX_CMD_MASK;
    return other->in_call && other->call.number == SYS_futex &&
           (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

// io_uring writes from threads of the kernel's, and from this one on its way back to user mode.
static bool others_can_write(const Thread *thread) {
    FOR_EACH_THREAD (other, thread->memory)
        if (other != thread && !is_asleep(other))
            return true;
    return thread->memory->has_io_uring;
}

static void spare(Pages *pages, Range range) {
    ranges_remove(pages->files, range);
    ranges_remove(pages->spans, range);
    ranges_remove(pages->anonymous, range);
}

static void spare_all(Pages *pages, const Ranges *ranges) {
    FOR_EACH_RANGE (range, ranges)
        spare(pages, *range);
}

static void spare_writable_files(const Thread *thread, Pages *pages) {
    const GArray *mappings = memory_mappings(thread);
    uint64_t before = ranges_page_count(pages->files);
    for (unsigned i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if ((mapping->traits & (MAPPING_WRITE | MAPPING_SHARED)) != MAPPING_WRITE)
            continue;
        ranges_remove(pages->files, (Range){mapping->start, mapping->end});
        ranges_remove(pages->spans, (Range){mapping->start, mapping->end});
    }
    if (ranges_page_count(pages->files) < before)
        notify_note(thread, NOTE_REMARK,
                    "has several threads or uses io_uring, so the unwritten pages of its writable "
                    "data were armed only while nothing else could write to them");
}

static void keep_sample(const Thread *thread, Ranges *ranges) {
    const GArray *mappings = memory_mappings(thread);
    g_autoptr(Ranges) all = g_array_copy(ranges);
    uint64_t page = page_bytes();
    unsigned index = 0;
    g_array_set_size(ranges, 0);
    FOR_EACH_RANGE (range, all) {
        for (uint64_t at = range->start; at < range->end; at += page) {
            while (index < mappings->len && g_array_index(mappings, ProcMapping, index).end <= at)
                index++;
            const ProcMapping *in =
                index < mappings->len ? &g_array_index(mappings, ProcMapping, index) : NULL;
            uint64_t inode = in && in->start <= at ? in->inode : 0;
            uint64_t place = inode ? at - in->start + in->offset : at;
            if (sample_includes(&thread->session->options, inode, place / page))
                ranges_add(ranges, (Range){at, at + page});
        }
    }
}

static void find_anonymous(const Thread *thread, Ranges *anonymous) {
    const Memory *memory = thread->memory;
    if (thread->session->options.holder == HOLDER_SWAP) {
        pagemap_anonymous_pages(memory, (Range){0, user_address_limit}, false, anonymous);
        if (thread->session->options.sample_one_in > 1)
            keep_sample(thread, anonymous);
    } else if (memory->pager) {
        pager_find_pages(thread, anonymous);
    }
    FOR_EACH_THREAD (other, memory)
        ranges_remove(anonymous, pages_holding(other->sp - page_bytes(), STACK_KEPT));
}

static Pages find_pages(const Thread *thread) {
    const SupervisorOptions *options = &thread->session->options;
    Pages pages = {ranges_new(), ranges_new(), ranges_new()};
    pagemap_file_pages(thread->memory, pages.files, pages.spans);
    if (options->sample_one_in > 1) {
        keep_sample(thread, pages.files);
        ranges_keep_only(pages.spans, pages.files);
    }
    if (options->level == LEVEL_REFERENCES && options->holder != HOLDER_NOBODY)
        find_anonymous(thread, pages.anonymous);
    spare_all(&pages, thread->memory->locked);
    if (others_can_write(thread))
        spare_writable_files(thread, &pages);
    return pages;
}

// The kernel keeps pages that are pinned, or shared since a fork.
static void page_out(Injection *injection, const Ranges *anonymous) {
    Thread *thread = injection->thread;
    inject_advice(injection, anonymous, MADV_PAGEOUT, thread->memory->locked);
    g_autoptr(Ranges) left = ranges_new();
    find_anonymous(thread, left);
    ranges_keep_only(left, anonymous);
    uint64_t before = thread->memory->unpageable;
    thread->memory->unpageable = ranges_page_count(left);
    if (MIN(before, thread->memory->unpageable) > window_of(&thread->session->options))
        notify_note(thread, NOTE_UNWATCHED,
                    "has anonymous pages whose re-use was not seen: the kernel does not page out "
                    "what is pinned or shared since a fork, nor anything once swap is full");
}

static void arm(Thread *thread, Pages *pages) {
    Memory *memory = thread->memory;
    Injection injection;
    memory->arming_due = false;
    if (!pages->spans->len && !pages->anonymous->len)
        return;
    if (!inject_begin(&injection, thread)) {
        // First touches need no more injection, but asking again and again would be slow.
        pager_stop(memory);
        ranges_add(memory->locked, (Range){0, user_address_limit});
        return;
    }
    spare(pages, injection.needed);
    uint64_t locked = ranges_page_count(memory->locked);
    if (memory->pager) {
        pager_take(&injection, pages->anonymous);
        ranges_add_all(pages->spans, pages->anonymous);
    }
    inject_advice(&injection, pages->spans, MADV_DONTNEED, memory->locked);
    if (memory->pager)
        pager_dropped(memory->pager, pages->anonymous, memory->locked);
    else if (pages->anonymous->len)
        page_out(&injection, pages->anonymous);
    inject_end(&injection);
    if (ranges_page_count(memory->locked) > locked && !injection.failed)
        notify_note(thread, NOTE_UNWATCHED, "has locked pages, which could not be armed");
}

// Sets the thread's doorbells for when the window may next be full.
static void count_faults(Thread *thread, uint64_t mapped) {
    const SupervisorOptions *options = &thread->session->options;
    uint64_t window = window_of(options);
    // Each thread counts on its own, and so does each kind of fault.
    uint64_t most = thread->memory->threads->len > 1 ? window / 2 : window;
    uint64_t period = CLAMP(window - MIN(mapped, window), window / CHECKS_PER_WINDOW, most);
    doorbell_set_period(thread->bells[BELL_MAJOR_FAULTS], period);
    // First touches of pages that are never armed count too. While they prevail, look less often.
    bool is_futile = mapped >= thread->mapped && mapped - thread->mapped < thread->period / 4;
    if (is_futile)
        period = MIN(MAX(period, 2 * thread->period), options->sample_one_in ? 4 * window : window);
    doorbell_set_period(thread->bells[BELL_MINOR_FAULTS], period);
    thread->period = period;
    thread->mapped = mapped;
}

// `faulted` is the address that has just come in, if any. Its instruction has yet to run.
static void arm_if_due(Thread *thread, uint64_t faulted) {
    Memory *memory = thread->memory;
    uint64_t window = window_of(&thread->session->options);
    if (!calls_leave_mappings_alone(thread)) {
        thread->period = 0;
        count_faults(thread, window);
        return;
    }
    memory->waited_in_vain = false;
    g_auto(Pages) pages = find_pages(thread);
    uint64_t anonymous = ranges_page_count(pages.anonymous);
    uint64_t mapped =
        ranges_page_count(pages.files) + anonymous - MIN(anonymous, memory->unpageable);
    if (memory->arming_due || mapped >= window) {
        spare(&pages, pages_holding(faulted, 1));
        arm(thread, &pages);
        mapped = 1;
        thread->period = 0;
    }
    count_faults(thread, mapped);
}

static void hang_bells(Thread *thread) {
    const SupervisorOptions *options = &thread->session->options;
    thread->counts_faults = true;
    for (BellKind kind = BELL_MINOR_FAULTS; kind <= BELL_CLOCK; kind++) {
        uint64_t period = kind == BELL_CLOCK ? options->interval : window_of(options);
        thread->bells[kind] = doorbell_open(kind, thread->tid, period ? period : INT64_MAX);
        if (!thread->bells[kind] && errno != ESRCH)
            notify_note(thread, NOTE_UNWATCHED, "has threads whose re-use was not seen: %s",
                        g_strerror(errno));
    }
}

void rearm_catch_up(Thread *thread) {
    if (thread->session->options.level == LEVEL_REFERENCES && !thread->counts_faults) {
        pager_start(thread->memory);
        hang_bells(thread);
    }
    if (thread->memory->arming_due && calls_leave_mappings_alone(thread))
        arm_if_due(thread, 0);
}

// A thread that ran on would use its pages again unseen. A vfork's parent waits for the child, and
// a thread that is to repeat a call is about to block.
static bool should_wait(const Thread *thread) {
    return !calls_leave_mappings_alone(thread) && !thread->memory->waited_in_vain &&
           !thread->is_vfork_child && !thread->repeating;
}

void rearm_after_waiting(Thread *thread) {
    if (thread->memory->state != MEMORY_WATCHED || thread->leaving)
        return;
    if (!calls_leave_mappings_alone(thread)) {
        thread->memory->waited_in_vain = true;
        notify_note(thread, NOTE_UNWATCHED,
                    "had a thread in a long system call that might touch its mappings, and re-use "
                    "was not seen meanwhile");
    }
    arm_if_due(thread, thread->faulted);
}

void rearm_on_doorbell(Thread *thread, const siginfo_t *signal) {
    Machine machine;
    for (BellKind kind = BELL_MINOR_FAULTS; kind <= BELL_CLOCK; kind++) {
        if (!doorbell_sent(thread->bells[kind], signal) || !machine_get(thread->tid, &machine))
            continue;
        thread->sp = machine_registers(&machine).sp;
        thread->memory->arming_due |= kind == BELL_CLOCK;
        thread->faulted = doorbell_fault_address(thread->bells[kind]);
        if (should_wait(thread))
            thread_park(thread, PARKED_TO_ARM, PATIENCE);
        else
            arm_if_due(thread, thread->faulted);
    }
}
