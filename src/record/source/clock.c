// Samples of where each thread is, at every tick of its CPU clock.
#include "src/record/cpu.h"
#include "src/record/source/perf_rings.h"

enum { RING_SIZE = 4 << 20, SAMPLES_IN_RING = 32 };
static const uint32_t stack_sizes[STACKS_COUNT] = {[STACKS_CALLER] = 4096, [STACKS_FULL] = 16384};

static void read_tick(void *dropped, const PerfSample *sample, Queue *queue, Pressure pressure) {
    Event head = sample->event;
    head.type = SAW_TICK;
    *(_Atomic uint64_t *)dropped += pressure == PRESSURE_DROP_SAMPLES;
    Registers registers = sampled_registers(sample->registers, sample->register_mask);
    queue_add_sample(queue, head, registers.ip, registers, sample->stack, sample->stack_size,
                     pressure);
}

static void read_other(G_GNUC_UNUSED void *state, const struct perf_event_header *record,
                       Event stamp, Queue *queue) {
    if (record->type == PERF_RECORD_THROTTLE)
        queue_add_text(queue, (Event){0, SAW_NOTE, NOTE_INCOMPLETE, .time = stamp.time},
                       "The kernel held samples back; lower --frequency, or raise "
                       "kernel.perf_event_max_sample_rate");
}

static bool open_clock(Source *source, const Target *target, GError **error) {
    source->state = g_new0(_Atomic uint64_t, 1);
    PerfReader reader = {read_tick, read_other, source->state, perf_ring_budget(0.5, RING_SIZE)};
    PerfEvent ticks = {{
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = target->tick_period,
        .sample_type = PERF_SAMPLE_REGS_USER | (target->stacks ? PERF_SAMPLE_STACK_USER : 0),
        .sample_regs_user = FRAME_REGISTERS,
        .sample_stack_user = MIN(stack_sizes[target->stacks], reader.ring_size / SAMPLES_IN_RING),
        .exclude_idle = true,
    }};
    return (source->rings = perf_rings_open(target, &ticks, 1, &reader, error));
}

static void close_clock(Source *source) {
    g_free(source->state);
}

static uint64_t count_lost(const Source *source) {
    return perf_rings_lost(source->rings) + *(_Atomic uint64_t *)source->state;
}

const SourceType clock_source = {"cpu-clock", open_clock, .close = close_clock, .lost = count_lost};
