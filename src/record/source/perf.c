// Faults through the perf ring, which anyone may use on their own processes.
#include "src/record/cpu.h"
#include "src/record/source/perf_rings.h"

enum { RING_SIZE = 4 << 20, CRAMPED_RING_SIZE = 256 << 10 };
// Every sample takes this much of the ring, whatever it needs.
static const uint32_t stack_sizes[STACKS_COUNT] = {[STACKS_CALLER] = 512, [STACKS_FULL] = 8192};

static void read_fault(G_GNUC_UNUSED void *state, const PerfSample *sample, Queue *queue,
                       Pressure pressure) {
    Event head = sample->event;
    head.type = SAW_FAULT;
    queue_add_sample(queue, head, sample->address,
                     sampled_registers(sample->registers, sample->register_mask), sample->stack,
                     sample->stack_size, pressure);
}

static PerfRings *open_rings(const Target *target, uint32_t stack_size, double share,
                             GError **error) {
    PerfEvent faults = {{
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_DATA_PAGE_SIZE |
                       (stack_size ? PERF_SAMPLE_STACK_USER : 0),
        .sample_regs_user = target->stacks ? FRAME_REGISTERS : PLACE_REGISTERS,
        .sample_stack_user = stack_size,
    }};
    PerfReader reader = {.sample = read_fault, .ring_size = perf_ring_budget(share, RING_SIZE)};
    return perf_rings_open(target, &faults, 1, &reader, error);
}

// A second event costs every fault a second sample, which only whole stacks are worth.
static bool open_perf(Source *source, const Target *target, GError **error) {
    bool is_paired = target->stacks == STACKS_FULL;
    uint32_t stack_size = stack_sizes[target->stacks];
    source->rings =
        is_paired ? open_rings(target, 0, 0.25, error) : open_rings(target, stack_size, 0.9, error);
    if (!source->rings)
        return false;
    if (is_paired) {
        PerfRings *stacks = open_rings(target, stack_size, 0.9, error);
        if (!stacks)
            return false;
        perf_rings_add_stacks(source->rings, stacks);
    }
    source->traits = perf_rings_see_kernel(source->rings) ? TRAIT_KERNEL_FAULTS : 0;
    source->is_cramped = perf_rings_size(source->rings) <= CRAMPED_RING_SIZE / (is_paired ? 4 : 1);
    return true;
}

const SourceType perf_source = {.name = "perf", .open = open_perf};
