// The traced processes as the recorder knows them at one moment. Events move it forward in time,
// and it turns each fault into a record whose address and function have their meaning of then.
#pragma once

#include "src/record/source/source.h"
#include "src/record/store.h"
#include "src/record/supervise/supervisor.h"

#include <sys/stat.h>

typedef struct Scene Scene;

Scene *scene_new(Tables *tables, Namer *namer, Store *store, const SupervisorOptions *level);
void scene_free(Scene *scene);

// Times in the trace count from `origin`, on the events' clock.
void scene_begin(Scene *scene, uint64_t origin);

typedef enum {
    ROLE_TRACED,
    ROLE_LAUNCHER, // a shell: what it starts or becomes is recorded, but not its own faults
    ROLE_COMMAND,  // waits to exec the command, which is recorded even if it is ptrace
    ROLE_HIDDEN,   // a ptrace command, with all that it starts
} Role;

// Takes a running process in, as /proc shows it.
void scene_adopt(Scene *scene, pid_t pid, Role role);
// The source that scene_event() tells how much stack is needed.
void scene_advise(Scene *scene, Source *source);
// Where instrumented calls come from, or NULL.
void scene_follow_calls(Scene *scene, StepLog *steps);
// Reads what naming may want of a file that is about to be evicted.
void scene_preload(Scene *scene, const char *path, int fd);
// Notes what is resident of a file that was just evicted, so that all that comes in is seen.
void scene_evicted(Scene *scene, int fd);

// An EventHandler, whose context is the scene.
void scene_event(void *context, const Event *event);
// Looks for pages that have come or gone without a fault, and adds events for them to the queue.
// Returns whether anything has come or gone.
bool scene_sweep(Scene *scene, Queue *queue);
// Notes what the trace lacks, now that no more events will come.
void scene_finish(Scene *scene);

// Adds a note to the trace, unless it has the same one already. `process` is a row, or 0.
void scene_note(Scene *scene, NoteKind kind, uint32_t process, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

typedef struct {
    uint64_t latest; // the trace's clock at the latest event
    uint64_t faults; // received, whether or not they became records
    uint64_t ticks;
    uint64_t stacks_dropped, stacks_cut_short;
} SceneCounts;

const SceneCounts *scene_counts(const Scene *scene);
// Whether no process is left that could ever be recorded.
bool scene_has_only_hidden(const Scene *scene);
bool scene_knows(const Scene *scene, pid_t pid);
