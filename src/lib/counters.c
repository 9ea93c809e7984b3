// The counters run all the time, and a section is the difference between two readings.
#include "ptrac/ptrac.h"
#include "src/lib/error.h"
#include "src/shared/events.h"
#include "src/shared/statistic.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EMPTY_SECTIONS = 16 };

typedef struct {
    int fd;
    CounterReading start;
    Statistic statistic;
    ptrac_count result;
} Counter;

struct ptrac_counters {
    int count;
    CounterEvent events[MAX_COUNTER_EVENTS];
    Counter each[MAX_COUNTER_EVENTS];
};

void ptrac_counters_start(ptrac_counters *counters) {
    int saved_errno = errno;
    for (Counter *counter = counters->each; counter < counters->each + counters->count; counter++)
        if (counter->fd >= 0)
            counter->start = ptrac_event_read(counter->fd);
    errno = saved_errno;
}

static void add_section(Counter *counter, CounterReading end) {
    CounterReading section = {end.count - counter->start.count,
                              end.enabled - counter->start.enabled,
                              end.running - counter->start.running};
    if (end.running <= counter->start.running)
        return;
    ptrac_count *result = &counter->result;
    uint64_t count = ptrac_scaled_count(section);
    result->last = count > result->overhead ? count - result->overhead : 0;
    statistic_add(&counter->statistic, result->last);
    result->sections = counter->statistic.count;
    result->minimum = counter->statistic.least;
    result->maximum = counter->statistic.most;
    result->mean = counter->statistic.mean;
    result->deviation = statistic_deviation(&counter->statistic);
}

void ptrac_counters_stop(ptrac_counters *counters) {
    int saved_errno = errno;
    CounterReading ends[MAX_COUNTER_EVENTS];
    for (int i = 0; i < counters->count; i++)
        ends[i] =
            counters->each[i].fd < 0 ? (CounterReading){0} : ptrac_event_read(counters->each[i].fd);
    for (int i = 0; i < counters->count; i++)
        add_section(&counters->each[i], ends[i]);
    errno = saved_errno;
}

// The least that an empty section counts is what every section counts besides its own.
static void measure_overhead(ptrac_counters *counters) {
    for (int i = 0; i < EMPTY_SECTIONS; i++) {
        ptrac_counters_start(counters);
        ptrac_counters_stop(counters);
    }
    for (Counter *counter = counters->each; counter < counters->each + counters->count; counter++) {
        counter->result = (ptrac_count){counter->result.name, counter->result.refusal,
                                        .overhead = counter->statistic.least};
        counter->statistic = (Statistic){0};
    }
}

static ptrac_counters *open_counters(const char *list) {
    ptrac_counters *counters = calloc(1, sizeof *counters);
    const char *wrong;
    if (!counters) {
        refuse("cannot open the counters: %m");
        return NULL;
    }
    if ((counters->count = ptrac_events_parse(list, counters->events, &wrong)) < 0) {
        refuse("the event '%.*s' is unknown, or more than %d were named; 'ptrace meter -e help' "
               "lists the names",
               (int)strcspn(wrong, ","), wrong, MAX_COUNTER_EVENTS);
        free(counters);
        return NULL;
    }
    for (int i = 0; i < counters->count; i++) {
        int fd = ptrac_event_open(&counters->events[i], 0);
        counters->each[i] = (Counter){
            fd, .result = {counters->events[i].name, fd < 0 ? ptrac_event_refusal(fd) : NULL}};
    }
    measure_overhead(counters);
    return counters;
}

ptrac_counters *ptrac_counters_open(const char *events) {
    int saved_errno = errno;
    const char *list = events ? events : secure_getenv("PTRAC_EVENTS");
    ptrac_counters *counters =
        open_counters(list && *list ? list : "task-clock,minor-faults,major-faults");
    errno = saved_errno;
    return counters;
}

void ptrac_counters_close(ptrac_counters *counters) {
    for (int i = 0; counters && i < counters->count; i++)
        if (counters->each[i].fd >= 0)
            close(counters->each[i].fd);
    free(counters);
}

const ptrac_count *ptrac_counters_get(const ptrac_counters *counters, size_t index) {
    return index < (size_t)counters->count ? &counters->each[index].result : NULL;
}

static int describe(const CounterEvent *event, const ptrac_count *count, char *text, size_t size) {
    static const char *const modes[] = {"", "user mode", "kernel mode", "both modes"};
    if (count->refusal)
        return snprintf(text, size, "%s: %s\n", count->name, count->refusal);
    return snprintf(text, size,
                    "%s (%s): %" PRIu64 " sections, mean %.1f, deviation %.1f, minimum %" PRIu64
                    ", maximum %" PRIu64 ", overhead %" PRIu64 " removed\n",
                    count->name, ptrac_event_is_clock(event) ? "ns" : modes[event->modes],
                    count->sections, count->mean, count->deviation, count->minimum, count->maximum,
                    count->overhead);
}

int ptrac_counters_describe(const ptrac_counters *counters, char *text, size_t size) {
    size_t length = 0;
    for (int i = 0; i < counters->count; i++) {
        bool has_room = length < size;
        length += describe(&counters->events[i], &counters->each[i].result,
                           has_room ? text + length : NULL, has_room ? size - length : 0);
    }
    return (int)length;
}
