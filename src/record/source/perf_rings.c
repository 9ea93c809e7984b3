#include "src/record/source/perf_rings.h"

#include "src/record/clock.h"
#include "src/record/proc.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

// The two samples of one occurrence are taken well within this time of each other.
static const uint64_t TWINS_APART = MILLISECOND / 4;

typedef struct {
    PerfRing ring;
    const PerfReader *reader;
    PerfRing *stacks; // of the same CPU, or NULL
} CpuRing;

struct PerfRings {
    PerfReader reader;
    GArray *fds, *rings;
    PerfRings *stacks; // or NULL
    PerfLayout layout;
};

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
    attributes.exclude_kernel |= rings->layout.attributes.exclude_kernel;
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
        rings->layout.attributes.exclude_kernel = true;
        return open_event(rings, target, event, tid, cpu);
    }
    if (fd < 0)
        return -1;
    g_array_append_val(rings->fds, fd);
    rings->layout.attributes = attributes;
    if ((event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter)) ||
        (event->program && ioctl(fd, PERF_EVENT_IOC_SET_BPF, event->program)))
        return -1;
    return fd;
}

static CpuRing *ring_at(const PerfRings *rings, unsigned index) {
    return &g_array_index(rings->rings, CpuRing, index);
}

static bool add_ring(PerfRings *rings, int fd) {
    CpuRing added = {.reader = &rings->reader};
    if (!perf_ring_map(&added.ring, &rings->layout, fd, rings->reader.ring_size))
        return false;
    g_array_append_val(rings->rings, added);
    return true;
}

static void close_all(PerfRings *rings) {
    for (unsigned i = 0; i < rings->rings->len; i++)
        perf_ring_unmap(&ring_at(rings, i)->ring);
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
    rings->layout.page_size = getpagesize();
    rings->reader.ring_size = MAX(reader->ring_size, rings->layout.page_size);
    rings->fds = g_array_new(false, false, sizeof(int));
    rings->rings = g_array_new(false, false, sizeof(CpuRing));
    g_autoptr(GArray) threads = proc_threads(target->pid);
    if (!target->pid)
        g_array_append_vals(threads, &(pid_t){-1}, 1);

    Opening result = OPENED;
    for (int cpu = 0, cpus = get_nprocs_conf(); cpu < cpus && result == OPENED; cpu++) {
        result = open_cpu(rings, target, threads, events, event_count, cpu);
        if (result == NO_ROOM && rings->reader.ring_size > rings->layout.page_size) {
            close_all(rings);
            rings->reader.ring_size /= 2;
            result = OPENED;
            cpu = -1;
        }
    }
    if (result == OPENED && rings->rings->len)
        return rings;
    if (result == REFUSED)
        perf_explain_refusal(target->pid, error);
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
    perf_rings_free(rings->stacks);
    close_all(rings);
    g_array_unref(rings->rings);
    g_array_unref(rings->fds);
    g_free(rings);
}

void perf_rings_enable(PerfRings *rings, bool enable) {
    for (unsigned i = 0; i < rings->fds->len; i++)
        ioctl(g_array_index(rings->fds, int, i),
              enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    if (rings->stacks)
        perf_rings_enable(rings->stacks, enable);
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
    return !rings->layout.attributes.exclude_kernel;
}

size_t perf_rings_size(const PerfRings *rings) {
    return rings->reader.ring_size;
}

int perf_rings_fd(const PerfRings *rings, size_t event) {
    return g_array_index(rings->fds, int, MIN(event, rings->fds->len - 1));
}

void perf_rings_add_stacks(PerfRings *rings, PerfRings *stacks) {
    rings->stacks = stacks;
    for (unsigned i = 0; i < MIN(rings->rings->len, stacks->rings->len); i++)
        ring_at(rings, i)->stacks = &ring_at(stacks, i)->ring;
}

static bool are_twins(const PerfSample *a, const PerfSample *b) {
    return a->event.tid == b->event.tid && a->address == b->address &&
           a->event.time - b->event.time + TWINS_APART < 2 * TWINS_APART;
}

// Passes over the stacks of earlier samples that were lost.
static bool find_stack(PerfRing *stacks, PerfSample *sample) {
    for (const struct perf_event_header *record; (record = perf_ring_peek(stacks));) {
        PerfSample other =
            record->type == PERF_RECORD_SAMPLE ? perf_ring_sample(stacks, record) : (PerfSample){0};
        bool is_twin = are_twins(sample, &other);
        if (!is_twin && other.event.time > sample->event.time)
            return false;
        perf_ring_pop(stacks, record);
        if (is_twin) {
            sample->stack = other.stack;
            sample->stack_size = other.stack_size;
            return true;
        }
    }
    return false;
}

// Returns false to leave the sample for the next time, as its stack may be on its way.
static bool read_sample(CpuRing *cpu, const struct perf_event_header *record, Queue *queue,
                        Pressure pressure) {
    PerfSample sample = perf_ring_sample(&cpu->ring, record);
    if (cpu->stacks && !find_stack(cpu->stacks, &sample)) {
        if (cpu->ring.tail + record->size == cpu->ring.head &&
            clock_now() < sample.event.time + TWINS_APART)
            return false;
        sample.event.detail |= SAMPLE_STACK_DROPPED;
    }
    cpu->reader->sample(cpu->reader->state, &sample, queue, pressure);
    return true;
}

static void feed(void *state, Queue *queue, Pressure pressure) {
    CpuRing *cpu = state;
    const PerfReader *reader = cpu->reader;
    perf_ring_begin(&cpu->ring);
    if (cpu->stacks)
        perf_ring_begin(cpu->stacks);
    for (const struct perf_event_header *record; (record = perf_ring_peek(&cpu->ring));) {
        bool is_sample = record->type == PERF_RECORD_SAMPLE;
        if (is_sample && reader->sample && !read_sample(cpu, record, queue, pressure))
            break;
        if (!is_sample && reader->other)
            reader->other(reader->state, record, perf_record_stamp(record), queue);
        perf_ring_pop(&cpu->ring, record);
    }
    perf_ring_end(&cpu->ring);
    if (cpu->stacks)
        perf_ring_end(cpu->stacks);
}

static void wake_on_all(const PerfRings *rings, Intake *intake) {
    for (unsigned i = 0; i < rings->fds->len; i++)
        intake_wake_on(intake, g_array_index(rings->fds, int, i));
}

void perf_rings_connect(PerfRings *rings, Intake *intake) {
    for (unsigned i = 0; i < rings->rings->len; i++)
        intake_add_feed(intake, feed, ring_at(rings, i));
    wake_on_all(rings, intake);
    if (rings->stacks)
        wake_on_all(rings->stacks, intake);
}

void queue_add_loss(Queue *queue, const struct perf_event_header *record, Event stamp) {
    if (record->type == PERF_RECORD_LOST)
        queue_add(queue, (Event){sizeof(Event), SAW_MAPS_LOST, .time = stamp.time});
}
