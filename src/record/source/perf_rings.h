// Perf events on every thread of a target and on every CPU, with one ring for each CPU.
#pragma once

#include "src/record/source/perf_limits.h"
#include "src/record/source/perf_ring.h"
#include "src/record/source/source.h"

typedef struct {
    // Either may be NULL. `stamp` has the pid, tid and time of a record that is not a sample.
    void (*sample)(void *state, const PerfSample *sample, Queue *queue, Pressure pressure);
    void (*other)(void *state, const struct perf_event_header *record, Event stamp, Queue *queue);
    void *state;
    size_t ring_size; // bytes wanted for each CPU, a power of two; halved while that is too much
    bool is_urgent;   // each record wakes the intake
} PerfReader;

typedef struct {
    // The event, its sample fields beyond pid, tid and time, and its other records. Events on one
    // ring have the same sample fields. Kernel mode is left out where it is not allowed.
    struct perf_event_attr attributes;
    const char *filter; // for a tracepoint, or NULL
    int program;        // a BPF program to run on it, or 0
} PerfEvent;

// The events start disabled.
PerfRings *perf_rings_open(const Target *target, const PerfEvent *events, size_t event_count,
                           const PerfReader *reader, GError **error);
void perf_rings_free(PerfRings *rings);

// Takes over rings of the same event, whose samples have stacks. Those fill their rings a hundred
// times as fast; kept apart, they are lost alone. Each sample of `rings` is read with its stack, or
// with SAMPLE_STACK_DROPPED.
void perf_rings_add_stacks(PerfRings *rings, PerfRings *stacks);

void perf_rings_connect(PerfRings *rings, Intake *intake);
void perf_rings_enable(PerfRings *rings, bool enable);

// How often the kernel says that the events happened.
uint64_t perf_rings_count(const PerfRings *rings);
// How many of their records found no room.
uint64_t perf_rings_lost(const PerfRings *rings);
// Whether every thread that the events followed has ended.
bool perf_rings_deserted(const PerfRings *rings);
bool perf_rings_see_kernel(const PerfRings *rings);
size_t perf_rings_size(const PerfRings *rings);
// The descriptor of one of the events, by its place in the list that they were opened from.
int perf_rings_fd(const PerfRings *rings, size_t event);

// Adds SAW_MAPS_LOST if the record says that others were lost.
void queue_add_loss(Queue *queue, const struct perf_event_header *record, Event stamp);

// A PERF_RECORD_COMM.
typedef struct {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
} NameRecord;
