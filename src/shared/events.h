// Counter events by name, for both `ptrace meter -e` and libptrac. It needs libc alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#pragma GCC visibility push(hidden)

enum { MAX_COUNTER_EVENTS = 32 };
enum { MODE_USER = 1 << 0, MODE_KERNEL = 1 << 1, MODE_BOTH = MODE_USER | MODE_KERNEL };

typedef struct {
    char name[32]; // as the user wrote it
    uint64_t config;
    uint32_t type;  // PERF_TYPE_*
    unsigned modes; // MODE_*; 0 for all that the kernel allows
} CounterEvent;

// Reads a list with commas, such as "cycles:u,page-faults". Returns its length; or -1, and then
// `*wrong` points to the first name that is unknown or one too many.
int ptrac_events_parse(const char *list, CounterEvent events[MAX_COUNTER_EVENTS],
                       const char **wrong);
// The known names, and NULL past the last.
const char *ptrac_event_name_at(size_t index);
// Whether it counts nanoseconds, which the kernel does in both modes whatever is asked.
bool ptrac_event_is_clock(const CounterEvent *event);

// Counts a waiting process from its exec on, or with pid 0 the calling thread from now on; both
// with all that they start. Settles `modes`. Returns the descriptor, or minus errno.
int ptrac_event_open(CounterEvent *event, pid_t pid);
// Says in a few words why that failed.
const char *ptrac_event_refusal(int result);

typedef struct {
    uint64_t count;
    uint64_t enabled, running; // nanoseconds: wanted, and on one of the CPU's few counters
} CounterReading;

// Zeros if it cannot be read.
CounterReading ptrac_event_read(int fd);
// What a multiplexed counter would have counted, had it run all the time; 0 if it never ran.
uint64_t ptrac_scaled_count(CounterReading reading);

#pragma GCC visibility pop
