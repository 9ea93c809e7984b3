#include "src/record/source/perf_rings.h"

#include "src/record/proc.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_RECORD = 1 << 16, ALL_RINGS_MOST = 64 << 20 };

typedef struct {
    PerfRings *owner;
    int fd;
    struct perf_event_mmap_page *control; // the data follow its page
} Ring;

struct PerfRings {
    PerfReader reader;
    struct perf_event_attr layout;
    GArray *fds, *rings;
    size_t page_size;
    uint64_t joined[LONGEST_RECORD / 8]; // a record that wraps around its ring
};

static int64_t kernel_setting(const char *name) {
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL), *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
}

size_t perf_ring_budget(double share, size_t most) {
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t shared = geteuid() ? MIN(limit.rlim_cur, ALL_RINGS_MOST) : ALL_RINGS_MOST;
    size_t each = shared / get_nprocs() + kernel_setting("perf_event_mlock_kb") * 1024;
    size_t size = CLAMP((size_t)(each * share), (size_t)getpagesize(), most);
    return (size_t)1 << (g_bit_storage(size) - 1);
}

static bool explain_refusal(const Target *target, GError **error) {
    int cause = errno;
    int64_t paranoia = kernel_setting("perf_event_paranoid");
    fail_errno(error, "perf_event_open failed");
    const char *remedy = NULL;
    if (cause == ENOSYS)
        remedy = "the kernel lacks CONFIG_PERF_EVENTS, or a seccomp filter hides it";
    else if (cause != EACCES && cause != EPERM)
        return false;
    else if (!geteuid() && paranoia > 2 && cause == EACCES) // Debian's 3 wants CAP_SYS_ADMIN
        remedy = "allow it on the container's host with 'sudo sysctl kernel.perf_event_paranoid=2'";
    else if (geteuid() && paranoia > 2)
        remedy = "allow it with 'sudo sysctl kernel.perf_event_paranoid=2'";
    else if (proc_status_number(getpid(), "Seccomp") > 0)
        remedy = "a seccomp filter forbids it; in Docker, use 'docker run --cap-add PERFMON'";
    else
        remedy = target->pid ? "tracing that process needs its owner, or sudo" : "that needs sudo";
    if (error) {
        g_autofree char *plain = (*error)->message;
        (*error)->message = g_strconcat(plain, "; ", remedy, NULL);
    }
    return false;
}

static struct perf_event_attr complete(const PerfRings *rings, const Target *target,
                                       struct perf_event_attr attributes) {
    attributes.size = sizeof attributes;
    attributes.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attributes.sample_period = MAX(attributes.sample_period, 1);
    attributes.sample_id_all = attributes.disabled = attributes.use_clockid = true;
    attributes.read_format = PERF_FORMAT_LOST;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.inherit = target->pid != 0;
    attributes.enable_on_exec = target->from_exec;
    attributes.exclude_kernel |= rings->layout.exclude_kernel;
    attributes.watermark = true;
    attributes.wakeup_watermark = rings->reader.is_urgent ? 1 : rings->reader.ring_size / 4;
    return attributes;
}

static int open_event(PerfRings *rings, const Target *target, const PerfEvent *event, pid_t tid,
                      int cpu) {
    struct perf_event_attr attributes = complete(rings, target, event->attributes);
    bool by_cgroup = !target->pid && target->cgroup >= 0;
    int fd = (int)syscall(SYS_perf_event_open, &attributes, by_cgroup ? target->cgroup : tid, cpu,
                          -1, PERF_FLAG_FD_CLOEXEC | (by_cgroup ? PERF_FLAG_PID_CGROUP : 0));
    if (fd < 0 && errno == EACCES && !attributes.exclude_kernel &&
        attributes.type != PERF_TYPE_TRACEPOINT) {
        rings->layout.exclude_kernel = true;
        return open_event(rings, target, event, tid, cpu);
    }
    if (fd < 0)
        return -1;
    g_array_append_val(rings->fds, fd);
    rings->layout = attributes;
    if ((event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter)) ||
        (event->program && ioctl(fd, PERF_EVENT_IOC_SET_BPF, event->program)))
        return -1;
    return fd;
}

static bool add_ring(PerfRings *rings, int fd) {
    void *control = mmap(NULL, rings->page_size + rings->reader.ring_size, PROT_READ | PROT_WRITE,
                         MAP_SHARED, fd, 0);
    if (control != MAP_FAILED)
        g_array_append_vals(rings->rings, &(Ring){rings, fd, control}, 1);
    return control != MAP_FAILED;
}

static void close_all(PerfRings *rings) {
    for (unsigned i = 0; i < rings->rings->len; i++)
        munmap(g_array_index(rings->rings, Ring, i).control,
               rings->page_size + rings->reader.ring_size);
    for (unsigned i = 0; i < rings->fds->len; i++)
        close(g_array_index(rings->fds, int, i));
    g_array_set_size(rings->rings, 0);
    g_array_set_size(rings->fds, 0);
}

typedef enum { OPENED, REFUSED, NO_ROOM } Opening;

static Opening open_cpu(PerfRings *rings, const Target *target, const GArray *threads,
                        const PerfEvent *events, size_t event_count, int cpu) {
    int ring = -1;
    for (size_t i = 0; i < threads->len * event_count; i++) {
        pid_t tid = g_array_index(threads, pid_t, i / event_count);
        int fd = open_event(rings, target, &events[i % event_count], tid, cpu);
        if (fd < 0 && (errno == ESRCH || errno == ENODEV)) // a thread has ended, a CPU is offline
            continue;
        if (fd < 0 || (ring >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring)))
            return REFUSED;
        if (ring < 0 && !add_ring(rings, ring = fd))
            return NO_ROOM;
    }
    return OPENED;
}

PerfRings *perf_rings_open(const Target *target, const PerfEvent *events, size_t event_count,
                           const PerfReader *reader, GError **error) {
    PerfRings *rings = g_new0(PerfRings, 1);
    rings->reader = *reader;
    rings->page_size = getpagesize();
    rings->reader.ring_size = MAX(reader->ring_size, rings->page_size);
    rings->fds = g_array_new(false, false, sizeof(int));
    rings->rings = g_array_new(false, false, sizeof(Ring));
    g_autoptr(GArray) threads = proc_threads(target->pid);
    if (!target->pid)
        g_array_append_vals(threads, &(pid_t){-1}, 1);

    Opening result = OPENED;
    for (int cpu = 0, cpus = get_nprocs_conf(); cpu < cpus && result == OPENED; cpu++) {
        result = open_cpu(rings, target, threads, events, event_count, cpu);
        if (result == NO_ROOM && rings->reader.ring_size > rings->page_size) {
            close_all(rings);
            rings->reader.ring_size /= 2;
            result = OPENED;
            cpu = -1;
        }
    }
    if (result == OPENED && rings->rings->len)
        return rings;
    if (result == REFUSED)
        explain_refusal(target, error);
    else if (result == NO_ROOM)
        fail_errno(error, "cannot lock a page for perf events; raise 'ulimit -l'");
    else
        fail(error, "there is no process %d", target->pid);
    perf_rings_free(rings);
    return NULL;
}

void perf_rings_free(PerfRings *rings) {
    if (!rings)
        return;
    close_all(rings);
    g_array_unref(rings->rings);
    g_array_unref(rings->fds);
    g_free(rings);
}

void perf_rings_enable(PerfRings *rings, bool enable) {
    for (unsigned i = 0; i < rings->fds->len; i++)
        ioctl(g_array_index(rings->fds, int, i),
              enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static uint64_t sum_of_readings(const PerfRings *rings, int which) {
    uint64_t total = 0, reading[2];
    for (unsigned i = 0; i < rings->fds->len; i++)
        if (read(g_array_index(rings->fds, int, i), reading, sizeof reading) == sizeof reading)
            total += reading[which];
    return total;
}

uint64_t perf_rings_count(const PerfRings *rings) {
    return sum_of_readings(rings, 0);
}

uint64_t perf_rings_lost(const PerfRings *rings) {
    return sum_of_readings(rings, 1);
}

bool perf_rings_deserted(const PerfRings *rings) {
    for (unsigned i = 0; i < rings->fds->len; i++) {
        struct pollfd event = {g_array_index(rings->fds, int, i)};
        if (poll(&event, 1, 0) != 1 || !(event.revents & POLLHUP))
            return false;
    }
    return true;
}

bool perf_rings_see_kernel(const PerfRings *rings) {
    return !rings->layout.exclude_kernel;
}

size_t perf_rings_size(const PerfRings *rings) {
    return rings->reader.ring_size;
}

int perf_rings_fd(const PerfRings *rings, size_t event) {
    return g_array_index(rings->fds, int, MIN(event, rings->fds->len - 1));
}

static Event stamp_at(const __u64 *words) {
    return (Event){.pid = (uint32_t)words[0], .tid = words[0] >> 32, .time = words[1]};
}

// The fields come in the order that perf_event_open(2) gives.
static PerfSample parse_sample(const PerfRings *rings, const struct perf_event_header *record) {
    uint64_t fields = rings->layout.sample_type;
    const __u64 *at = (const __u64 *)(record + 1);
    PerfSample sample = {.event = stamp_at(at)};
    at += 2;
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        sample.event.detail = SAMPLE_IN_KERNEL;
    if (fields & PERF_SAMPLE_ADDR)
        sample.address = *at++;
    if (fields & PERF_SAMPLE_RAW) {
        const uint32_t *size = (const uint32_t *)at;
        sample.raw = size + 1;
        at += (sizeof *size + *size) / 8;
    }
    uint64_t abi = fields & PERF_SAMPLE_REGS_USER ? *at++ : PERF_SAMPLE_REGS_ABI_NONE;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample.is_native = abi == PERF_SAMPLE_REGS_ABI_64;
        sample.registers = at;
        sample.register_mask = rings->layout.sample_regs_user;
        at += __builtin_popcountll(sample.register_mask);
    }
    uint64_t room = fields & PERF_SAMPLE_STACK_USER ? *at++ : 0;
    if (room) {
        sample.stack = at;
        at += room / 8;
        sample.stack_size = *at++ & ~7U;
    }
    if (fields & PERF_SAMPLE_DATA_PAGE_SIZE && *at)
        sample.event.detail |= SAMPLE_PRESENT | (*at > rings->page_size ? SAMPLE_HUGE : 0);
    return sample;
}

static void read_record(PerfRings *rings, const struct perf_event_header *record, Queue *queue,
                        Pressure pressure) {
    const PerfReader *reader = &rings->reader;
    const __u64 *words = (const __u64 *)record;
    if (record->type == PERF_RECORD_SAMPLE && reader->sample) {
        PerfSample sample = parse_sample(rings, record);
        reader->sample(reader->state, &sample, queue, pressure);
    } else if (record->type != PERF_RECORD_SAMPLE && reader->other) {
        reader->other(reader->state, record, stamp_at(words + record->size / 8 - 2), queue);
    }
}

static void feed(void *state, Queue *queue, Pressure pressure) {
    Ring *ring = state;
    PerfRings *rings = ring->owner;
    size_t size = rings->reader.ring_size;
    const char *data = (const char *)ring->control + rings->page_size;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        size_t at = tail & (size - 1);
        const struct perf_event_header *record = (const void *)(data + at);
        tail += record->size;
        if (at + record->size > size) {
            memcpy(mempcpy(rings->joined, record, size - at), data, at + record->size - size);
            record = (const void *)rings->joined;
        }
        read_record(rings, record, queue, pressure);
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

void perf_rings_connect(PerfRings *rings, Intake *intake) {
    for (unsigned i = 0; i < rings->rings->len; i++)
        intake_add_feed(intake, feed, &g_array_index(rings->rings, Ring, i));
    for (unsigned i = 0; i < rings->fds->len; i++)
        intake_wake_on(intake, g_array_index(rings->fds, int, i));
}

void queue_add_sample(Queue *queue, Event head, uint64_t address, Registers registers,
                      const void *stack, size_t stack_size, Pressure pressure) {
    if (pressure == PRESSURE_DROP_SAMPLES)
        return;
    if (pressure == PRESSURE_DROP_STACKS && stack_size) {
        head.detail |= SAMPLE_STACK_DROPPED;
        stack_size = 0;
    }
    head.size = sizeof(SampleEvent) + stack_size;
    SampleEvent *event = queue_add(queue, head);
    event->address = address;
    event->registers = registers;
    if (stack_size)
        memcpy(event->stack, stack, stack_size);
}

void queue_add_loss(Queue *queue, const struct perf_event_header *record, Event stamp) {
    if (record->type == PERF_RECORD_LOST)
        queue_add(queue, (Event){sizeof(Event), SAW_MAPS_LOST, .time = stamp.time});
}
