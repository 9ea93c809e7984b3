// What the files of the recorder share. Everyone else uses recorder.h.
#pragma once

#include "src/record/recorder.h"
#include "src/record/scene/scene.h"
#include "src/record/source/pipe.h"
#include "src/record/sources.h"

// A chore runs at its interval, or less often if it would take more than its share of the time.
typedef struct {
    uint64_t interval, rest_per_cost;
    uint64_t due;
} Chore;

struct Recorder {
    RecorderOptions options;
    Tables *tables;
    Writer *writer;
    Supervisor *supervisor;
    EventPipe *supervisor_pipe;
    Namer *namer;
    Store *store;
    Scene *scene;
    Sources sources;
    StepLog *steps; // or NULL
    Intake *intake;
    uint64_t origin, delivered_to;
    uint64_t written_to; // on the trace's clock
    Chore sweeping, writing;
    pid_t root; // from which all that it follows descend, or 0
    bool is_finished, supervisor_is_gone;
};

static inline Info *change_info(Recorder *recorder) {
    return tables_change(recorder->tables, TABLE_INFO, 0);
}

// Schedules the first sweep and the first write.
void recorder_begin_chores(Recorder *recorder);
