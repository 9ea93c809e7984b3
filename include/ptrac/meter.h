/* libptrac's meters: counters around a section of code, the time of a short function, and pausing a
 * recording. Include ptrac/ptrac.h, whose rules hold here too. Only pausing needs a recorder. */
#ifndef PTRAC_METER_H
#define PTRAC_METER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Leave this process's faults, samples and calls out of every recording of it, and take them in
 * again. Like ptrac_mark(), they return the number of recordings. They do not nest. */
int ptrac_pause(void);
int ptrac_resume(void);

/* Counters of the thread that opened them, with the threads and children that it starts later.
 * One thread at a time may use them. */
typedef struct ptrac_counters ptrac_counters;

typedef struct {
    const char *name;
    const char *refusal; /* why this machine cannot count it, or NULL */
    uint64_t sections;   /* how many were counted */
    /* Of one section, less the overhead, and scaled up if the counter was multiplexed. */
    uint64_t last, minimum, maximum;
    double mean, deviation;
    uint64_t overhead; /* what an empty section counts */
} ptrac_count;

/* `events` is a list as for `ptrace meter -e`, such as "cycles:u,page-faults". NULL takes it from
 * $PTRAC_EVENTS, or else counts task-clock, minor-faults and major-faults. Returns NULL if a name
 * is unknown; an event that cannot be counted only gets its `refusal`. */
ptrac_counters *ptrac_counters_open(const char *events);
void ptrac_counters_close(ptrac_counters *counters);

/* Put these around a section, as often as you like. */
void ptrac_counters_start(ptrac_counters *counters);
void ptrac_counters_stop(ptrac_counters *counters);

/* The result for each event in turn, and NULL past the last. Valid until the counters are closed.
 */
const ptrac_count *ptrac_counters_get(const ptrac_counters *counters, size_t index);
/* Writes a line for each event, with its modes and its results, as snprintf would. */
int ptrac_counters_describe(const ptrac_counters *counters, char *text, size_t size);

#define PTRAC_TIMING_BUCKETS 48

/* Times are nanoseconds for one call, less the overhead. */
typedef struct {
    uint64_t calls;
    double mean, deviation, minimum, maximum;
    double overhead; /* of the clock and the loop, as an empty function shows it */
    /* Calls that took from 2^(i-1) up to 2^i; the first has those below 1. */
    uint64_t histogram[PTRAC_TIMING_BUCKETS];
} ptrac_timing;

/* Calls function(argument) again and again, until `most_calls` or `most_seconds` is reached. Either
 * may be 0 for no limit; with both 0 it runs for a tenth of a second. */
int ptrac_time_function(void (*function)(void *), void *argument, uint64_t most_calls,
                        double most_seconds, ptrac_timing *timing);

#ifdef __cplusplus
}
#endif

#endif
