// What the kernel accounts to every process, with no perf event and no privilege.
#pragma once

#include "src/base/number.h"

#include <sys/resource.h>

typedef enum { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES } Unit;

typedef enum {
    USED_ELAPSED,
    USED_CPU,
    USED_USER,
    USED_SYSTEM,
    USED_MINOR_FAULTS,
    USED_MAJOR_FAULTS,
    USED_DISK_READ,
    USED_DISK_WRITTEN,
    USED_PEAK_MEMORY,
    USED_WIRED_MEMORY,
    USED_VOLUNTARY_SWITCHES,
    USED_INVOLUNTARY_SWITCHES,
    USED_COUNT,
} Used;

typedef struct {
    const char *name;
    Unit unit;
    const char *source;
} UsedKind;

extern const UsedKind used_kinds[USED_COUNT];
extern const char *const unit_names[];

// Fills in all but the elapsed time and the wired memory.
void used_from_rusage(uint64_t used[USED_COUNT], const struct rusage *usage);
Pretty pretty_amount(uint64_t amount, Unit unit);
