#include "src/record/supervise/doorbell.h"

#include "src/record/supervise/ranges.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

struct Doorbell {
    int fd;
    // One page of records after the header. Being read-only, it is overwritten and never fills.
    const struct perf_event_mmap_page *ring;
    uint64_t taken;
};

static struct perf_event_attr attributes_of(BellKind kind, uint64_t period) {
    static const uint64_t counters[] = {
        [BELL_MAPPINGS] = PERF_COUNT_SW_DUMMY,
        // Not the fault's entry: a pending signal would abort a fault that waits, to be taken
        // twice.
        [BELL_MINOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
        [BELL_MAJOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
        [BELL_CLOCK] = PERF_COUNT_SW_TASK_CLOCK,
    };
    bool mappings = kind == BELL_MAPPINGS;
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = counters[kind],
        .sample_period = period,
        .sample_type = PERF_SAMPLE_ADDR,
        .exclude_kernel = true,
        .exclude_hv = true,
        .mmap = mappings,
        .mmap_data = mappings,
        .watermark = mappings,
        .wakeup_watermark = mappings,
    };
}

static Doorbell *open_with_signal(BellKind kind, pid_t tid, uint64_t period, int signal) {
    struct perf_event_attr attributes = attributes_of(kind, period);
    int fd = syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return NULL;
    Doorbell *bell = g_new(Doorbell, 1);
    void *ring = kind == BELL_CLOCK ? MAP_FAILED
                                    : mmap(NULL, 2 * page_bytes(), PROT_READ, MAP_SHARED, fd, 0);
    *bell = (Doorbell){fd, ring == MAP_FAILED ? NULL : ring};
    struct f_owner_ex owner = {F_OWNER_TID, tid};
    if ((bell->ring || kind != BELL_MAPPINGS) && !fcntl(fd, F_SETOWN_EX, &owner) &&
        !fcntl(fd, F_SETSIG, signal) && !fcntl(fd, F_SETFL, O_ASYNC))
        return bell;
    int cause = errno;
    doorbell_close(bell);
    errno = cause;
    return NULL;
}

Doorbell *doorbell_open(BellKind kind, pid_t tid, uint64_t period) {
    return open_with_signal(kind, tid, period, SIGSTOP);
}

void doorbell_close(Doorbell *bell) {
    if (!bell)
        return;
    if (bell->ring)
        munmap((void *)bell->ring, 2 * page_bytes());
    close(bell->fd);
    g_free(bell);
}

void doorbell_enable(Doorbell *bell, bool enabled) {
    if (bell)
        ioctl(bell->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void doorbell_set_period(Doorbell *bell, uint64_t period) {
    if (bell)
        ioctl(bell->fd, PERF_EVENT_IOC_PERIOD, &period);
}

bool is_doorbell_signal(const siginfo_t *signal) {
    return signal->si_signo == SIGSTOP && signal->si_code >= POLL_IN && signal->si_code <= POLL_HUP;
}

bool doorbell_sent(const Doorbell *bell, const siginfo_t *signal) {
    return bell && bell->fd == signal->si_fd;
}

static const void *ring_at(const Doorbell *bell, uint64_t position) {
    return (const char *)bell->ring + page_bytes() + position % page_bytes();
}

static uint64_t ring_head(const Doorbell *bell) {
    return __atomic_load_n(&bell->ring->data_head, __ATOMIC_ACQUIRE);
}

bool doorbell_take(Doorbell *bell, unsigned *files) {
    enum { NAME_OFFSET = sizeof(struct perf_event_header) + 4 * sizeof(uint64_t) };
    uint64_t start = bell->taken, head = bell->taken = ring_head(bell);
    *files = head - start > page_bytes() ? UINT_MAX : 0;
    for (uint64_t at = start; at < head && *files != UINT_MAX;) {
        const char *name = ring_at(bell, at + NAME_OFFSET);
        *files += name[0] == '/' && name[1] != '/'; // anonymous memory is "//anon"
        at += MAX(((const struct perf_event_header *)ring_at(bell, at))->size, 8);
    }
    return head != start;
}

uint64_t doorbell_fault_address(const Doorbell *bell) {
    if (!bell->ring || !ring_head(bell))
        return 0;
    return *(const uint64_t *)ring_at(bell, ring_head(bell) - sizeof(uint64_t));
}

bool doorbell_probe(void) {
    sigset_t urgent, before;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_BLOCK, &urgent, &before);
    Doorbell *bell = open_with_signal(BELL_MAPPINGS, gettid(), 0, SIGURG);
    munmap(mmap(NULL, page_bytes(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page_bytes());
    // It is of use only if the signal is there as the call returns.
    bool rang = sigtimedwait(&urgent, NULL, &(struct timespec){0}) == SIGURG;
    doorbell_close(bell);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return rang;
}
