#include "src/record/source/perf_ring.h"

#include <string.h>
#include <sys/mman.h>

bool perf_ring_map(PerfRing *ring, PerfLayout *layout, int fd, size_t size) {
    void *control = mmap(NULL, layout->page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = (PerfRing){layout, control, size};
    return control != MAP_FAILED;
}

void perf_ring_unmap(PerfRing *ring) {
    munmap(ring->control, ring->layout->page_size + ring->size);
}

void perf_ring_begin(PerfRing *ring) {
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void perf_ring_end(PerfRing *ring) {
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

const struct perf_event_header *perf_ring_peek(PerfRing *ring) {
    if (ring->tail >= ring->head)
        return NULL;
    const char *data = (const char *)ring->control + ring->layout->page_size;
    size_t at = ring->tail & (ring->size - 1), to_end = ring->size - at;
    const struct perf_event_header *record = (const void *)(data + at);
    if (record->size <= to_end)
        return record;
    memcpy(mempcpy(ring->layout->joined, record, to_end), data, record->size - to_end);
    return (const void *)ring->layout->joined;
}

static Event stamp_at(const __u64 *words) {
    return (Event){.pid = (uint32_t)words[0], .tid = words[0] >> 32, .time = words[1]};
}

// The fields come in the order that perf_event_open(2) gives.
PerfSample perf_ring_sample(const PerfRing *ring, const struct perf_event_header *record) {
    uint64_t fields = ring->layout->attributes.sample_type;
    const __u64 *at = (const __u64 *)(record + 1);
    PerfSample sample = {.event = stamp_at(at)};
    at += 2;
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        sample.event.detail = SAMPLE_IN_KERNEL;
    if (fields & PERF_SAMPLE_ADDR)
        sample.address = *at++;
    if (fields & PERF_SAMPLE_RAW) {
        const uint32_t *size = (const uint32_t *)at;
        sample.raw = size + 1;
        at += (sizeof *size + *size) / 8;
    }
    uint64_t abi = fields & PERF_SAMPLE_REGS_USER ? *at++ : PERF_SAMPLE_REGS_ABI_NONE;
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample.is_native = abi == PERF_SAMPLE_REGS_ABI_64;
        sample.registers = at;
        sample.register_mask = ring->layout->attributes.sample_regs_user;
        at += __builtin_popcountll(sample.register_mask);
    }
    uint64_t room = fields & PERF_SAMPLE_STACK_USER ? *at++ : 0;
    if (room) {
        sample.stack = at;
        at += room / 8;
        sample.stack_size = *at++ & ~7U;
    }
    if (fields & PERF_SAMPLE_DATA_PAGE_SIZE && *at)
        sample.event.detail |= SAMPLE_PRESENT | (*at > ring->layout->page_size ? SAMPLE_HUGE : 0);
    return sample;
}

Event perf_record_stamp(const struct perf_event_header *record) {
    return stamp_at((const __u64 *)record + record->size / 8 - 2);
}
