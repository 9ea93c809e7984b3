// What `ptrace meter` counts, and the statistics of its runs.
#pragma once

#include "src/base/output.h"
#include "src/meter/trial.h"
#include "src/shared/statistic.h"

typedef struct {
    Statistic statistic;
    uint64_t enabled, running;
    const char *refusal; // or NULL
    bool is_narrowed;    // to user mode, for lack of privilege
} EventTally;

typedef struct {
    CounterEvent events[MAX_COUNTER_EVENTS];
    int event_count;
    uint64_t repeat;
    Statistic used[USED_COUNT];
    EventTally tallies[MAX_COUNTER_EVENTS];
} Experiment;

// `list` has commas. An error lists the known names.
bool experiment_add_events(Experiment *experiment, const char *list, GError **error);
// Stops after a run that a signal cuts off. `status` is the first that is not 0.
bool experiment_run(Experiment *experiment, char *const *argv, int *status, GError **error);

void experiment_write_results(const Experiment *experiment, char *const *argv, Output *output);
// What would be counted, from where, and whether this machine can.
void experiment_write_config(const Experiment *experiment, char *const *argv, Output *output);
