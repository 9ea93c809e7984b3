// Times each call between two readings of the clock. An empty function is timed in the same loop,
// and its usual time is taken off.
#include "ptrac/ptrac.h"
#include "src/lib/error.h"
#include "src/shared/clock.h"
#include "src/shared/statistic.h"

enum { EMPTY_TRIALS = 16, EMPTY_CALLS = 256 };
static const double DEFAULT_SECONDS = 0.1, LONGEST_SECONDS = 1e9;

typedef struct {
    void (*volatile function)(void *);
    void *argument;
    uint64_t most_calls, most_time;
    uint64_t overhead; // whole nanoseconds, for the histogram
    uint64_t *histogram;
} Loop;

static void do_nothing(__attribute__((unused)) void *argument) {
}

static __attribute__((noinline)) Statistic run(const Loop *loop) {
    Statistic times = {0};
    uint64_t start = clock_now(), after;
    do {
        uint64_t before = clock_now();
        loop->function(loop->argument);
        after = clock_now();
        statistic_add(&times, after - before);
        uint64_t own = after - before > loop->overhead ? after - before - loop->overhead : 0;
        int bucket = own ? 64 - __builtin_clzll(own) : 0;
        loop->histogram[bucket < PTRAC_TIMING_BUCKETS ? bucket : PTRAC_TIMING_BUCKETS - 1]++;
    } while (times.count != loop->most_calls && after - start < loop->most_time);
    return times;
}

// The best of several means, because an interrupt spoils one.
static double measure_overhead(void) {
    uint64_t histogram[PTRAC_TIMING_BUCKETS] = {0};
    double least = 0;
    for (int trial = 0; trial < EMPTY_TRIALS; trial++) {
        double mean = run(&(Loop){do_nothing, NULL, EMPTY_CALLS, UINT64_MAX, 0, histogram}).mean;
        least = !trial || mean < least ? mean : least;
    }
    return least;
}

static double less(double time, double overhead) {
    return time > overhead ? time - overhead : 0;
}

int ptrac_time_function(void (*function)(void *), void *argument, uint64_t most_calls,
                        double most_seconds, ptrac_timing *timing) {
    if (!function || !timing || !(most_seconds >= 0 && most_seconds <= LONGEST_SECONDS))
        return refuse("timing needs a function, a place for its result, and 0 or more seconds");
    double seconds = most_seconds > 0 ? most_seconds
                     : most_calls     ? LONGEST_SECONDS
                                      : DEFAULT_SECONDS;
    double overhead = measure_overhead();
    *timing = (ptrac_timing){.overhead = overhead};
    Statistic times = run(&(Loop){function, argument, most_calls, (uint64_t)(seconds * SECOND),
                                  (uint64_t)(overhead + 0.5), timing->histogram});
    timing->calls = times.count;
    timing->mean = less(times.mean, overhead);
    timing->deviation = statistic_deviation(&times);
    timing->minimum = less((double)times.least, overhead);
    timing->maximum = less((double)times.most, overhead);
    return 0;
}
