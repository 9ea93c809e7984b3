// One recording: sources -> intake -> scene -> wired array -> trace file.
//
// Call, in order: recorder_new, recorder_attach, recorder_publish; recorder_step whenever
// recorder_fd is readable or recorder_timeout has passed; recorder_finish.
#pragma once

#include "decode/tables.h"
#include "src/record/supervise/supervisor.h"

#include <sys/resource.h>

typedef struct {
    const char *path;
    SupervisorOptions level;
    StackMode stacks;
    const char *source; // of faults; NULL for the best
    uint64_t ring;
    const char *cold_program; // to evict with its libraries, or NULL
    char **evict, **scavengers;
    const char *command, *typed_options; // for the trace's heading
    uint64_t tick_period;                // nanoseconds of CPU time between samples, or 0 for none
    bool follows_calls;
} RecorderOptions;

typedef struct Recorder Recorder;

// Forks, and changes nothing that a child would inherit: launch the command after this.
Recorder *recorder_new(const RecorderOptions *options, GError **error);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

// The process that will attach with ptrace(2), or 0.
pid_t recorder_tracer(const Recorder *recorder);
// With `follows_calls`: what STEP_POOL_VARIABLE must be in the command's environment.
const char *recorder_step_pool(const Recorder *recorder);
// With pid 0, watches the cgroup of that folder or, with -1, the whole system.
bool recorder_attach(Recorder *recorder, pid_t pid, int cgroup, AttachMode mode, GError **error);
// Puts the trace in its place. Until then, an earlier trace of that name is untouched.
bool recorder_publish(Recorder *recorder, GError **error);

int recorder_fd(const Recorder *recorder);
int recorder_timeout(const Recorder *recorder); // milliseconds
bool recorder_step(Recorder *recorder, GError **error);
// Brings the file up to the present. A failure shows at the next step.
void recorder_flush(Recorder *recorder);
void recorder_mark(Recorder *recorder, const char *name);
// Names a range of the process's addresses from now on; "" takes names away.
void recorder_label(Recorder *recorder, pid_t pid, uint64_t start, uint64_t end, const char *name);
// Leaves the process's faults, samples and calls out from now on, or records them again.
void recorder_pause(Recorder *recorder, pid_t pid, bool pauses);
// Whether the process is among those followed, at present.
bool recorder_follows(Recorder *recorder, pid_t pid);
// Whether all that it followed have ended, ptrace commands aside.
bool recorder_is_deserted(const Recorder *recorder);

// For a command that ran to its end.
void recorder_set_usage(Recorder *recorder, const struct rusage *usage, int status);
// Lets the processes go on untraced, and completes the file if it can.
bool recorder_finish(Recorder *recorder, GError **error);

const Tables *recorder_tables(const Recorder *recorder);
uint64_t recorder_count(const Recorder *recorder);
const char *recorder_path(const Recorder *recorder); // absolute
// Whether the lock limit left it smaller buffers than a storm needs.
bool recorder_is_cramped(const Recorder *recorder);
