// Faults through the BPF hook (hook.bpf.c), where privilege allows.
#include "src/record/source/hook.h"
#include "src/record/source/kernel_types.h"
#include "src/record/source/perf_rings.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { RING_SIZE = 4 << 20, HINT_MARGIN = 64 };
static const ino_t FIRST_PID_NAMESPACE = 0xeffffffc;

__asm__(".pushsection .rodata\n.balign 8\n"
        "hook_object: .incbin \"src/record/source/hook.bpf.o\"\n"
        "hook_object_end:\n.popsection");
extern const char hook_object[] G_GNUC_INTERNAL, hook_object_end[] G_GNUC_INTERNAL;

typedef struct {
    void *start;
    size_t size;
} Shared;

typedef struct {
    HookRing *ring;
    uint64_t size;
} CpuRing;

typedef struct {
    struct bpf_object *object;
    HookSettings settings;
    int cpus;
    Shared rings, hints;
    CpuRing *feeds;
} Hook;

static size_t ring_stride(const Hook *hook) {
    return (sizeof(HookRing) + hook->settings.ring_size + HOOK_RING_SLACK + 63) & ~63UL;
}

static bool share(Hook *hook, const char *name, size_t size, Shared *shared) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_object__find_map_fd_by_name(hook->object, name), 0);
    if (start != MAP_FAILED)
        *shared = (Shared){start, size};
    return start != MAP_FAILED;
}

static bool load(Hook *hook) {
    libbpf_set_print(NULL);
    hook->object = bpf_object__open_mem(hook_object, hook_object_end - hook_object, NULL);
    if (!hook->object)
        return false;
    struct bpf_map *rings = bpf_object__find_map_by_name(hook->object, "rings");
    struct bpf_map *constants = bpf_object__find_map_by_name(hook->object, ".rodata");
    return !bpf_map__set_max_entries(rings, hook->cpus) &&
           !bpf_map__set_value_size(rings, ring_stride(hook)) &&
           !bpf_map__set_initial_value(constants, &hook->settings, sizeof hook->settings) &&
           !bpf_object__load(hook->object) &&
           share(hook, "rings", hook->cpus * ring_stride(hook), &hook->rings) &&
           share(hook, "hints", HINT_COUNT * sizeof(uint64_t), &hook->hints);
}

static bool open_hook(Source *source, const Target *target, GError **error) {
    static const HookSettings settings[STACKS_COUNT] = {
        [STACKS_CALLER] = {.stack_size = 2048, .repeat_stack_size = 512},
        [STACKS_FULL] = {.stack_size = HOOK_MAX_STACK, .repeat_stack_size = HOOK_MAX_STACK},
    };
    Hook *hook = source->state = g_new0(Hook, 1);
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != FIRST_PID_NAMESPACE)
        return fail(error, "the hook cannot name the processes of a PID namespace from within it");
    hook->cpus = get_nprocs_conf();
    hook->settings = settings[target->stacks];
    hook->settings.ring_size = perf_ring_budget(1, RING_SIZE);
    // This member came with the change that fills in a sample before the hook sees it.
    if (kernel_member_offset("perf_sample_data", "dyn_size") < 0)
        return fail(error, "the BPF hook needs Linux 6.3, built with BTF");
    hook->settings.page_size_offset = kernel_member_offset("perf_sample_data", "data_page_size");
    if (!load(hook))
        return fail_errno(error,
                          errno == EPERM ? "the BPF hook needs sudo" : "cannot load the BPF hook");

    PerfEvent faults = {
        {.type = PERF_TYPE_SOFTWARE,
         .config = PERF_COUNT_SW_PAGE_FAULTS,
         .sample_type = PERF_SAMPLE_DATA_PAGE_SIZE},
        .program = bpf_program__fd(bpf_object__next_program(hook->object, NULL)),
    };
    source->rings = perf_rings_open(target, &faults, 1, &(PerfReader){.is_urgent = true}, error);
    source->traits =
        source->rings && perf_rings_see_kernel(source->rings) ? TRAIT_KERNEL_FAULTS : 0;
    return source->rings;
}

static void close_hook(Source *source) {
    Hook *hook = source->state;
    munmap(hook->rings.start, hook->rings.size);
    munmap(hook->hints.start, hook->hints.size);
    bpf_object__close(hook->object);
    g_free(hook->feeds);
    g_free(hook);
}

static void feed(void *state, Queue *queue, Pressure pressure) {
    const CpuRing *cpu = state;
    uint64_t head = __atomic_load_n(&cpu->ring->head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = cpu->ring->tail; tail < head;) {
        const SampleEvent *sample = (const void *)(cpu->ring->events + (tail & (cpu->size - 1)));
        tail += sample->event.size;
        queue_add_sample(queue, sample->event, sample->address, sample->registers, sample->stack,
                         sample->event.size - sizeof *sample, pressure);
    }
    __atomic_store_n(&cpu->ring->tail, head, __ATOMIC_RELEASE);
}

static void connect_hook(Source *source, Intake *intake) {
    Hook *hook = source->state;
    hook->feeds = g_new(CpuRing, hook->cpus);
    for (int cpu = 0; cpu < hook->cpus; cpu++) {
        hook->feeds[cpu] = (CpuRing){(void *)((char *)hook->rings.start + cpu * ring_stride(hook)),
                                     hook->settings.ring_size};
        intake_add_feed(intake, feed, &hook->feeds[cpu]);
    }
}

// The hook reads these lines at every fault, so they are written only to change them.
static void set_hint(Hook *hook, uint64_t key, uint64_t hint) {
    uint64_t *slot = (uint64_t *)hook->hints.start + hint_slot(key);
    if (*slot != hint)
        __atomic_store_n(slot, hint, __ATOMIC_RELAXED);
}

static void give_hint(Source *source, const SampleEvent *sample, uint32_t bytes, bool needs_more) {
    Hook *hook = source->state;
    uint64_t anywhere = hint_key(sample->event.pid, sample->registers.ip, 0);
    uint64_t here = hint_key(sample->event.pid, sample->registers.ip, sample->registers.sp);
    if (needs_more) {
        set_hint(hook, anywhere, 0);
        uint64_t had = sample->event.size - sizeof *sample;
        set_hint(hook, here, here | MIN(2 * MAX(bytes, had) + HINT_MARGIN, HOOK_MAX_STACK));
    } else if (bytes) {
        set_hint(hook, here, here | MIN(bytes + HINT_MARGIN, HOOK_MAX_STACK));
    } else {
        set_hint(hook, anywhere, anywhere);
    }
}

const SourceType bpf_source = {"bpf", open_hook, connect_hook, close_hook, give_hint};
