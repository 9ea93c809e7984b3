// A source is one kernel hook that feeds events to the intake: one file, one descriptor.
#pragma once

#include "decode/tables.h"
#include "src/record/intake.h"
#include "src/record/step_log.h"

#include <sys/types.h>

// Whom to watch, and how closely.
typedef struct {
    pid_t pid;      // with its threads and all that they start; 0 for a cgroup or the whole system
    int cgroup;     // its folder, or -1
    bool from_exec; // the process waits, and is watched from its exec on
    StackMode stacks;
    uint64_t tick_period; // nanoseconds of CPU time between samples, or 0 for none
    StepLog *steps;       // of instrumented calls, or NULL
} Target;

typedef struct PerfRings PerfRings;
typedef struct Source Source;

typedef struct {
    const char *name;
    // Sets the source's members, or fails; `close` runs either way.
    bool (*open)(Source *source, const Target *target, GError **error);
    // The rest may be NULL. `connect` adds feeds other than the rings.
    void (*connect)(Source *source, Intake *intake);
    void (*close)(Source *source);
    // Says how much stack such a sample turned out to need, or that it needed more than it had.
    void (*stack_needed)(Source *source, const SampleEvent *sample, uint32_t bytes,
                         bool needs_more);
    // For a source that follows processes: whether all have ended.
    bool (*is_deserted)(const Source *source);
    // For a source of records other than faults: how many of them found no room.
    uint64_t (*lost)(const Source *source);
} SourceType;

struct Source {
    const SourceType *type;
    PerfRings *rings; // or NULL
    uint32_t traits;  // the TRAIT_* that it gives the trace
    bool is_cramped;  // the lock limit left it a smaller buffer than a storm needs
    void *state;
};

// The sources of faults, best first.
extern const SourceType bpf_source, perf_source, polling_source;
// Mappings, processes and the ends of major faults; command lines; calls that change mappings.
extern const SourceType sideband_source, command_source, call_source;
// Samples of the CPU clock; and the context switches that go with instrumented calls.
extern const SourceType clock_source, switch_source;

bool call_source_is_available(void);

Source *event_source_open(const SourceType *type, const Target *target, GError **error);
void event_source_free(Source *source);
void event_source_connect(Source *source, Intake *intake);

// Adds a SampleEvent, with as much stack as the pressure allows.
void queue_add_sample(Queue *queue, Event head, uint64_t address, Registers registers,
                      const void *stack, size_t stack_size, Pressure pressure);
