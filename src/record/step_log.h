// The recorder's end of a StepPool. Steps come too fast to be copied into the intake's queues, so
// the scene reads them in place, up to the time of each event that it gets from there.
#pragma once

#include "decode/error.h"
#include "src/shared/step_pool.h"

typedef struct StepLog StepLog;

StepLog *step_log_new(GError **error);
void step_log_free(StepLog *log);
// The value for STEP_POOL_VARIABLE.
const char *step_log_address(const StepLog *log);
// Lets the programs run on unrecorded. What they have written can still be read.
void step_log_close(StepLog *log);
// Whether any program has used it. Any thread may ask.
bool step_log_is_used(const StepLog *log);

enum { RATE_BITS = 32 };

// From ticks to the events' clock: a line through one moment at which both were read.
typedef struct {
    uint64_t ticks, time;
    int64_t rate; // nanoseconds for 2^RATE_BITS ticks
} TickLine;

static inline uint64_t time_of_ticks(const TickLine *line, uint64_t ticks) {
    return line->time +
           (uint64_t)((__int128)(int64_t)(ticks - line->ticks) * line->rate >> RATE_BITS);
}

// Steps of one thread, with none of another's between them.
typedef struct {
    uint32_t pid, tid;
    const Step *steps, *end;
    TickLine line;
} StepRun;

// Gives the oldest steps that were taken by the time `until`, if any are left. They last until the
// next call.
bool step_log_next(StepLog *log, uint64_t until, StepRun *run);
// Frees the lanes of a thread that has ended or, with tid 0, of a whole process.
void step_log_forget(StepLog *log, uint32_t pid, uint32_t tid);

typedef struct {
    uint64_t lost;
    uint64_t hook_cost, hook_error; // picoseconds
} StepFacts;

StepFacts step_log_facts(const StepLog *log);
