// What calls need from the kernel: when each thread leaves its CPU, and when it is back.
#include "src/record/clock.h"
#include "src/record/source/perf_rings.h"

enum { RING_SIZE = 1 << 20 };

static void read_switch(G_GNUC_UNUSED void *state, const struct perf_event_header *record,
                        Event stamp, Queue *queue) {
    stamp.size = sizeof stamp;
    stamp.type = record->misc & PERF_RECORD_MISC_SWITCH_OUT ? SAW_SLEEP : SAW_WAKE;
    if (record->type == PERF_RECORD_SWITCH)
        queue_add(queue, stamp);
}

static bool open_switches(Source *source, const Target *target, GError **error) {
    PerfEvent switches = {
        {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .context_switch = true}};
    PerfReader reader = {.other = read_switch, .ring_size = perf_ring_budget(0.1, RING_SIZE)};
    source->state = target->steps;
    source->traits = TRAIT_CALLS;
    return (source->rings = perf_rings_open(target, &switches, 1, &reader, error));
}

// The scene reads steps only when an event moves its clock on, and a busy program may cause none.
static void keep_time(void *log, Queue *queue, G_GNUC_UNUSED Pressure pressure) {
    if (step_log_is_used(log))
        queue_add(queue, (Event){sizeof(Event), SAW_TIME_PASS, .time = clock_now() - MILLISECOND});
}

static void connect_switches(Source *source, Intake *intake) {
    intake_add_feed(intake, keep_time, source->state);
}

static uint64_t count_lost(const Source *source) {
    return perf_rings_lost(source->rings) + step_log_facts(source->state).lost;
}

const SourceType switch_source = {"calls", open_switches, connect_switches, .lost = count_lost};
