#include "src/meter/usage.h"

#include "src/shared/clock.h"

enum { BLOCK_BYTES = 512, KIB = 1024 };

const char *const unit_names[] = {"count", "ns", "bytes"};

const UsedKind used_kinds[USED_COUNT] = {
    [USED_ELAPSED] = {"elapsed", UNIT_NANOSECONDS, "the monotonic clock"},
    [USED_CPU] = {"cpu", UNIT_NANOSECONDS, "getrusage"},
    [USED_USER] = {"user", UNIT_NANOSECONDS, "getrusage"},
    [USED_SYSTEM] = {"system", UNIT_NANOSECONDS, "getrusage"},
    [USED_MINOR_FAULTS] = {"minor faults", UNIT_COUNT, "getrusage"},
    [USED_MAJOR_FAULTS] = {"major faults", UNIT_COUNT, "getrusage"},
    [USED_DISK_READ] = {"disk reads", UNIT_BYTES, "getrusage"},
    [USED_DISK_WRITTEN] = {"disk writes", UNIT_BYTES, "getrusage"},
    [USED_PEAK_MEMORY] = {"peak memory", UNIT_BYTES, "getrusage, of the largest process"},
    [USED_WIRED_MEMORY] = {"wired memory", UNIT_BYTES, "VmLck in /proc, the most seen"},
    [USED_VOLUNTARY_SWITCHES] = {"voluntary context switches", UNIT_COUNT, "getrusage"},
    [USED_INVOLUNTARY_SWITCHES] = {"involuntary context switches", UNIT_COUNT, "getrusage"},
};

static uint64_t nanoseconds_in(struct timeval time) {
    return nanoseconds_of((struct timespec){time.tv_sec, time.tv_usec * 1000});
}

void used_from_rusage(uint64_t used[USED_COUNT], const struct rusage *usage) {
    used[USED_USER] = nanoseconds_in(usage->ru_utime);
    used[USED_SYSTEM] = nanoseconds_in(usage->ru_stime);
    used[USED_CPU] = used[USED_USER] + used[USED_SYSTEM];
    used[USED_MINOR_FAULTS] = usage->ru_minflt;
    used[USED_MAJOR_FAULTS] = usage->ru_majflt;
    used[USED_DISK_READ] = usage->ru_inblock * BLOCK_BYTES;
    used[USED_DISK_WRITTEN] = usage->ru_oublock * BLOCK_BYTES;
    used[USED_PEAK_MEMORY] = usage->ru_maxrss * KIB;
    used[USED_VOLUNTARY_SWITCHES] = usage->ru_nvcsw;
    used[USED_INVOLUNTARY_SWITCHES] = usage->ru_nivcsw;
}

Pretty pretty_amount(uint64_t amount, Unit unit) {
    return (unit == UNIT_BYTES         ? pretty_bytes
            : unit == UNIT_NANOSECONDS ? pretty_duration
                                       : pretty_count)(amount);
}
