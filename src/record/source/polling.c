// Where perf events are forbidden, page-ins are found by looking: at short intervals, each
// process's pagemap is compared with the last look. That gives pages and regions, but times only to
// the interval, no functions, and nothing of what came and went between two looks.
#include "src/record/clock.h"
#include "src/record/page_array.h"
#include "src/record/proc.h"
#include "src/record/source/source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { BUSY_REST = 3, IDLE_REST = 150, SLEEPERS_REST = 600 };
enum { IDLE_AFTER_LOOKS = 50, ENTRIES_AT_ONCE = 512 };
enum { STAT_START_CODE = 26, STAT_START_STACK = 28 };
static const uint64_t PRESENT = 1ULL << 63, SHORTEST_REST = MILLISECOND / 4;
// The second is longer than a tick, by which the clock of a running process may lag.
static const uint64_t SHORTEST_IDLE_REST = 20 * MILLISECOND, ASLEEP_AFTER = 20 * MILLISECOND;

typedef struct {
    pid_t pid;
    uint64_t image; // differs after exec
    bool is_new;    // what is present was not seen to come
    GArray *mappings;
    PageArray seen; // the number of the latest look that found the page present
    uint32_t looks;
    uint64_t cpu_time, ran_at; // when that was last seen to change
} Watched;

typedef struct {
    GPtrArray *watched;
    GHashTable *pids;
    atomic_bool is_deserted;
    int timer;
    unsigned idle_looks;
    uint64_t due, sleepers_due, page_ins;
    uint64_t launcher; // the image that waits to exec the command, or 0
} Poller;

static uint64_t image_of(pid_t pid) {
    uint64_t code = proc_stat_number(pid, STAT_START_CODE);
    return code ? code * 31 + proc_stat_number(pid, STAT_START_STACK) : 0;
}

static void forget_image(Watched *process) {
    g_clear_pointer(&process->mappings, g_array_unref);
    page_array_clear(&process->seen);
}

static void watched_free(void *process) {
    forget_image(process);
    g_free(process);
}

static void watch(Poller *poller, pid_t pid, uint64_t image) {
    Watched *process = g_new(Watched, 1);
    *process = (Watched){pid, image, .is_new = true, .looks = 1};
    g_ptr_array_add(poller->watched, process);
    g_hash_table_add(poller->pids, GINT_TO_POINTER(pid));
}

static Event news(EventType type, pid_t pid, size_t size) {
    return (Event){size, type, 0, pid, pid, clock_now()};
}

static void report_exec(Watched *process, Queue *queue) {
    g_autofree char *name = proc_name(process->pid), *command = proc_command(process->pid);
    forget_image(process);
    process->is_new = false;
    queue_add_text(queue, news(SAW_EXEC, process->pid, 0), name);
    if (command)
        queue_add_text(queue, news(SAW_COMMAND, process->pid, 0), command);
}

static void report_changed_mappings(const Watched *process, const GArray *mappings, Queue *queue) {
    const GArray *before = process->mappings;
    for (unsigned i = 0, old = 0; i < mappings->len; i++) {
        const ProcMapping *now = &g_array_index(mappings, ProcMapping, i);
        while (before && old < before->len &&
               g_array_index(before, ProcMapping, old).start < now->start)
            old++;
        const ProcMapping *then =
            before && old < before->len ? &g_array_index(before, ProcMapping, old) : NULL;
        if (then && !memcmp(then, now, offsetof(ProcMapping, traits)) &&
            then->traits == now->traits)
            continue;
        size_t path_size = strnlen(now->path, PATH_MAX) + 1;
        Event head = news(SAW_MAP, process->pid, sizeof(MapEvent) + path_size);
        MapEvent *event = queue_add(queue, head);
        *event = (MapEvent){event->event, now->start,           now->end, now->offset, now->device,
                            now->inode,   .traits = now->traits};
        g_strlcpy(event->path, now->path, path_size);
    }
}

static void report_pages(Poller *poller, Watched *process, int pagemap, uint64_t first,
                         uint64_t end, Queue *queue) {
    uint64_t entries[ENTRIES_AT_ONCE];
    for (; first < end; first += ENTRIES_AT_ONCE) {
        ssize_t size = pread(pagemap, entries, MIN(end - first, ENTRIES_AT_ONCE) * sizeof *entries,
                             (off_t)(first * sizeof *entries));
        Event head = news(SAW_FAULT, process->pid, sizeof(SampleEvent));
        for (ssize_t i = 0; i < size / (ssize_t)sizeof *entries; i++) {
            if (!(entries[i] & PRESENT))
                continue;
            uint32_t *seen = page_array_cell(&process->seen, first + i);
            if (*seen != process->looks - 1 && !process->is_new) {
                *(SampleEvent *)queue_add(queue, head) =
                    (SampleEvent){head, (first + i) * getpagesize()};
                poller->page_ins++;
            }
            *seen = process->looks;
        }
    }
}

// Reading pagemap costs by the size of a range, and a reservation may span terabytes.
static void report_mapping(Poller *poller, Watched *process, int pagemap,
                           const ProcMapping *mapping, Queue *queue) {
    uint64_t page_size = getpagesize(), step = ENTRIES_AT_ONCE * page_size;
    for (uint64_t start = mapping->start; mapping->traits & MAPPING_READ && start < mapping->end;
         start += step) {
        if (mapping->end - start > step)
            start = pagemap_next_present(pagemap, start, mapping->end);
        report_pages(poller, process, pagemap, start / page_size,
                     MIN(start + step, mapping->end) / page_size, queue);
    }
}

static void find_children(Poller *poller, const Watched *process, Queue *queue) {
    g_autoptr(GArray) children = proc_children(process->pid);
    for (unsigned i = 0; i < children->len; i++) {
        pid_t pid = g_array_index(children, pid_t, i);
        if (g_hash_table_contains(poller->pids, GINT_TO_POINTER(pid)) || pid == getpid() ||
            !image_of(pid))
            continue;
        Event head = news(SAW_FORK, pid, sizeof(ForkEvent));
        *(ForkEvent *)queue_add(queue, head) = (ForkEvent){head, process->pid, process->pid};
        watch(poller, pid, process->image);
    }
}

// Returns false once the process has ended.
static bool look_at(Poller *poller, Watched *process, Queue *queue) {
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", process->pid);
    uint64_t image = image_of(process->pid);
    if (!image) // in mid-exec, or on its way out
        return proc_status_number(process->pid, "VmSize") >= 0;
    // A look at it would tell nothing, and the rest after one would miss the command's start.
    if (image == poller->launcher) {
        poller->idle_looks = 0;
        return true;
    }
    poller->launcher = 0;
    int pagemap = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GArray) mappings = proc_mappings(process->pid);
    if (pagemap >= 0 && mappings && image == image_of(process->pid)) {
        if (image != process->image)
            report_exec(process, queue);
        if (!process->mappings) // each page comes with the mapping that it lies in
            queue_add(queue, news(SAW_CALLS_SHOWN, process->pid, sizeof(Event)));
        process->image = image;
        process->looks++;
        report_changed_mappings(process, mappings, queue);
        for (unsigned i = 0; i < mappings->len; i++)
            report_mapping(poller, process, pagemap, &g_array_index(mappings, ProcMapping, i),
                           queue);
        g_clear_pointer(&process->mappings, g_array_unref);
        process->mappings = g_steal_pointer(&mappings);
        process->is_new = false;
    }
    if (pagemap >= 0)
        close(pagemap);
    find_children(poller, process, queue);
    return true;
}

static bool is_asleep(Watched *process) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process->pid, &clock) || clock_gettime(clock, &used))
        return false;
    if (nanoseconds_of(used) == process->cpu_time)
        return process->ran_at + ASLEEP_AFTER < clock_now();
    process->cpu_time = nanoseconds_of(used);
    process->ran_at = clock_now();
    return false;
}

// Returns the CPU time that it took.
static uint64_t look_at_all(Poller *poller, bool with_sleepers, Queue *queue) {
    uint64_t before = cpu_time();
    for (unsigned i = 0; i < poller->watched->len; i++) {
        Watched *process = poller->watched->pdata[i];
        if ((!with_sleepers && is_asleep(process)) || look_at(poller, process, queue))
            continue;
        queue_add(queue, news(SAW_EXIT, process->pid, sizeof(Event)));
        g_hash_table_remove(poller->pids, GINT_TO_POINTER(process->pid));
        g_ptr_array_remove_index(poller->watched, i--);
    }
    return cpu_time() - before;
}

static void feed(void *state, Queue *queue, G_GNUC_UNUSED Pressure pressure) {
    Poller *poller = state;
    if (clock_now() < poller->due)
        return;
    uint64_t page_ins = poller->page_ins, cost = look_at_all(poller, poller->launcher, queue);
    // A process that does not run brings no page in, but may lose some that it will take again.
    if (clock_now() >= poller->sleepers_due)
        poller->sleepers_due = clock_now() + look_at_all(poller, true, queue) * SLEEPERS_REST;
    poller->is_deserted = !poller->watched->len;
    poller->idle_looks = poller->page_ins == page_ins ? poller->idle_looks + 1 : 0;
    poller->due = clock_now() + (poller->idle_looks > IDLE_AFTER_LOOKS
                                     ? MAX(cost * IDLE_REST, SHORTEST_IDLE_REST)
                                     : MAX(cost * BUSY_REST, SHORTEST_REST));
    struct itimerspec alarm = {
        .it_value = {(time_t)(poller->due / SECOND), (long)(poller->due % SECOND)}};
    timerfd_settime(poller->timer, TFD_TIMER_ABSTIME, &alarm, NULL);
}

static bool open_poller(Source *source, const Target *target, GError **error) {
    Poller *poller = source->state = g_new(Poller, 1);
    *poller = (Poller){g_ptr_array_new_with_free_func(watched_free), g_hash_table_new(NULL, NULL),
                       .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
    g_autoptr(GArray) readable = proc_mappings(target->pid);
    if (!readable)
        return fail(error, "sweeps can watch only a process of your own");
    watch(poller, target->pid, image_of(target->pid));
    g_autoptr(GArray) earlier = proc_children(target->pid);
    for (unsigned i = 0; i < earlier->len; i++)
        g_hash_table_add(poller->pids, GINT_TO_POINTER(g_array_index(earlier, pid_t, i)));
    poller->launcher = target->from_exec ? image_of(target->pid) : 0;
    source->traits = TRAIT_SWEEPS_ONLY;
    return true;
}

static void connect_poller(Source *source, Intake *intake) {
    Poller *poller = source->state;
    intake_add_feed(intake, feed, poller);
    intake_wake_on(intake, poller->timer);
    timerfd_settime(poller->timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL);
}

static void close_poller(Source *source) {
    Poller *poller = source->state;
    close(poller->timer);
    g_ptr_array_unref(poller->watched);
    g_hash_table_unref(poller->pids);
    g_free(poller);
}

static bool is_deserted(const Source *source) {
    return ((const Poller *)source->state)->is_deserted;
}

const SourceType polling_source = {"sweeps", open_poller, connect_poller, close_poller,
                                   .is_deserted = is_deserted};
