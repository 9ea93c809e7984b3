#include "src/shared/events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(name, operation, result)                                                             \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_OP_##operation << 8 |     \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

// The names are those that perf uses.
static const struct {
    const char *name;
    uint32_t type, config;
} known[] = {
    {"task-clock", SOFTWARE(TASK_CLOCK)},
    {"cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"page-faults", SOFTWARE(PAGE_FAULTS)},
    {"faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES)},
    {"cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS)},
    {"cycles", HARDWARE(CPU_CYCLES)},
    {"cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES)},
    {"bus-cycles", HARDWARE(BUS_CYCLES)},
    {"instructions", HARDWARE(INSTRUCTIONS)},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", HARDWARE(BRANCH_MISSES)},
    {"cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", HARDWARE(CACHE_MISSES)},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", CACHE(L1D, READ, ACCESS)},
    {"L1-dcache-load-misses", CACHE(L1D, READ, MISS)},
    {"L1-icache-load-misses", CACHE(L1I, READ, MISS)},
    {"LLC-loads", CACHE(LL, READ, ACCESS)},
    {"LLC-load-misses", CACHE(LL, READ, MISS)},
    {"dTLB-loads", CACHE(DTLB, READ, ACCESS)},
    {"dTLB-load-misses", CACHE(DTLB, READ, MISS)},
    {"dTLB-stores", CACHE(DTLB, WRITE, ACCESS)},
    {"dTLB-store-misses", CACHE(DTLB, WRITE, MISS)},
    {"iTLB-loads", CACHE(ITLB, READ, ACCESS)},
    {"iTLB-load-misses", CACHE(ITLB, READ, MISS)},
};

const char *ptrac_event_name_at(size_t index) {
    return index < sizeof known / sizeof *known ? known[index].name : NULL;
}

static bool parse_kind(CounterEvent *event, size_t length) {
    const char *name = event->name;
    for (size_t i = 0; ptrac_event_name_at(i); i++) {
        if (!strncasecmp(name, known[i].name, length) && !known[i].name[length]) {
            event->type = known[i].type;
            event->config = known[i].config;
            return true;
        }
    }
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (!digits || digits > 16 || digits != length - 1)
        return false;
    event->type = PERF_TYPE_RAW;
    event->config = strtoull(name + 1, NULL, 16);
    return true;
}

static bool parse_event(CounterEvent *event, const char *text, size_t length) {
    *event = (CounterEvent){0};
    while (length && text[length - 1] == ' ')
        length--;
    if (length >= sizeof event->name)
        return false;
    memcpy(event->name, text, length);
    const char *colon = strchrnul(event->name, ':');
    if (*colon && (!colon[1] || colon[1 + strspn(colon + 1, "uk")]))
        return false;
    event->modes = (strchr(colon, 'u') ? MODE_USER : 0) | (strchr(colon, 'k') ? MODE_KERNEL : 0);
    return parse_kind(event, colon - event->name);
}

int ptrac_events_parse(const char *list, CounterEvent events[MAX_COUNTER_EVENTS],
                       const char **wrong) {
    for (int count = 0;; list++) {
        *wrong = list += strspn(list, " ");
        size_t length = strcspn(list, ",");
        if (count == MAX_COUNTER_EVENTS || !parse_event(&events[count++], list, length))
            return -1;
        if (!*(list += length))
            return count;
    }
}

static bool is_software(const CounterEvent *event, uint64_t one, uint64_t other) {
    return event->type == PERF_TYPE_SOFTWARE && (event->config == one || event->config == other);
}

bool ptrac_event_is_clock(const CounterEvent *event) {
    return is_software(event, PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CPU_CLOCK);
}

static int open_in_modes(const CounterEvent *event, pid_t pid, unsigned modes) {
    struct perf_event_attr attributes = {
        .type = event->type,
        .size = sizeof attributes,
        .config = event->config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = pid != 0,
        .enable_on_exec = pid != 0,
        .inherit = true,
        .exclude_user = !(modes & MODE_USER),
        .exclude_kernel = !(modes & MODE_KERNEL),
        .exclude_hv = modes != MODE_BOTH,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int ptrac_event_open(CounterEvent *event, pid_t pid) {
    unsigned modes = event->modes ? event->modes : MODE_BOTH;
    int result = open_in_modes(event, pid, modes);
    // These two happen only in the kernel, so that user mode would count a false zero.
    if (result == -EACCES && !event->modes &&
        !is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS))
        result = open_in_modes(event, pid, modes = MODE_USER);
    if (result >= 0)
        event->modes = modes;
    return result;
}

const char *ptrac_event_refusal(int result) {
    switch (-result) {
    case EACCES:
    case EPERM:
        return "not permitted: needs sudo, or a lower kernel.perf_event_paranoid";
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        return "not supported by this CPU or virtual machine";
    case ENOSYS:
        return "not supported: the kernel has no perf events";
    default:
        return strerror(-result);
    }
}

CounterReading ptrac_event_read(int fd) {
    CounterReading reading;
    return read(fd, &reading, sizeof reading) == sizeof reading ? reading : (CounterReading){0};
}

uint64_t ptrac_scaled_count(CounterReading reading) {
    if (reading.running >= reading.enabled)
        return reading.count;
    if (!reading.running)
        return 0;
    unsigned __int128 scaled =
        ((unsigned __int128)reading.count * reading.enabled + reading.running / 2) /
        reading.running;
    return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}
