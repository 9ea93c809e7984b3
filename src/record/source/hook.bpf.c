// Runs in the kernel at each fault of a traced thread, and writes a SampleEvent into its CPU's
// ring. That costs half of a perf sample, and copies only as much stack as naming needs.
#include "src/record/source/hook.h"

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_helpers.h>

// The kernel lends its helpers for reading memory only to programs under a licence that it knows.
const char licence[] SEC("license") = "Dual MIT/GPL";
const volatile HookSettings settings;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
} rings SEC(".maps"); // the recorder sets their number and size

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
    __uint(max_entries, HINT_COUNT);
} hints SEC(".maps");

// How the kernel's own struct bpf_perf_event_data_kern begins.
typedef struct {
    const char *registers, *sample;
} KernelContext;

static __u16 page_detail(const void *context) {
    KernelContext kernel;
    __u64 size;
    bpf_probe_read_kernel(&kernel, sizeof kernel, context);
    bpf_probe_read_kernel(&size, sizeof size, kernel.sample + settings.page_size_offset);
    return (size ? SAMPLE_PRESENT : 0) | (size > SMALLEST_PAGE ? SAMPLE_HUGE : 0);
}

static long hinted_size(__u64 key) {
    __u32 slot = hint_slot(key);
    const __u64 *hint = bpf_map_lookup_elem(&hints, &slot);
    __u64 found = hint ? *(const volatile __u64 *)hint ^ key : ~0ULL;
    return found <= HINT_BYTES ? (long)found : -1;
}

static __u64 stack_wanted(HookRing *ring, const SampleEvent *sample) {
    const Registers *registers = &sample->registers;
    if (!settings.stack_size || !hinted_size(hint_key(sample->event.pid, registers->ip, 0)))
        return 0;
    __u64 place = hint_key(sample->event.pid, registers->ip, registers->sp);
    long hinted = hinted_size(place);
    if (hinted >= 0)
        return hinted;
    // A storm would fill the ring with long copies before the recorder's first hint arrives.
    __u64 latest = ring->latest_place;
    ring->latest_place = place;
    return place == latest ? settings.repeat_stack_size : settings.stack_size;
}

// A page at a time, because the stack may end sooner, and a read is all or nothing.
static __u64 copy_stack(SampleEvent *sample, __u64 wanted) {
    __u64 copied = 0;
    for (int page = 0; page <= HOOK_MAX_STACK / SMALLEST_PAGE && copied < wanted; page++) {
        __u64 from = sample->registers.sp + copied;
        __u64 size = SMALLEST_PAGE - from % SMALLEST_PAGE;
        if (size > wanted - copied)
            size = wanted - copied;
        barrier_var(size);
        barrier_var(copied);
        if (size > SMALLEST_PAGE || copied > HOOK_MAX_STACK ||
            bpf_probe_read_user(sample->stack + copied, size, (const void *)from))
            break;
        copied += size;
    }
    return copied & ~7ULL;
}

// Returning 1 lets the sample through to the perf ring, which wakes the intake.
SEC("perf_event")
int on_fault(struct bpf_perf_event_data *context) {
    __u32 cpu = bpf_get_smp_processor_id();
    HookRing *ring = bpf_map_lookup_elem(&rings, &cpu);
    if (!ring)
        return 0;
    __u64 size = settings.ring_size, head = ring->head;
    __u64 used = head - *(volatile __u64 *)&ring->tail;
    if (used + sizeof(SampleEvent) > size) // the event's own count will show the loss
        return 0;

    SampleEvent *sample = (SampleEvent *)(ring->events + (head & (size - 1)));
    __u64 ids = bpf_get_current_pid_tgid();
    sample->event = (Event){sizeof *sample, SAW_FAULT,  page_detail(context),
                            ids >> 32,      (__u32)ids, bpf_ktime_get_ns()};
    sample->address = context->addr;
    sample->registers = SAVED_REGISTERS(&context->regs);
    if (SAVED_IN_KERNEL(&context->regs)) {
        const struct pt_regs *user = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
        sample->registers = SAVED_REGISTERS(user);
        sample->event.detail |= SAMPLE_IN_KERNEL;
    }
    __u64 wanted = stack_wanted(ring, sample);
    if (wanted && used > size / 4 * 3)
        sample->event.detail |= SAMPLE_STACK_DROPPED;
    else if (wanted)
        sample->event.size += copy_stack(sample, wanted);

    __u64 next = head + sample->event.size;
    STORE_BARRIER();
    *(volatile __u64 *)&ring->head = next;
    return (head ^ next) >= size / 8;
}
