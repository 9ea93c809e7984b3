// The reading end of one perf ring.
#pragma once

#include "src/record/event.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What the rings of one event share.
typedef struct {
    struct perf_event_attr attributes;
    size_t page_size;
    uint64_t joined[(1 << 16) / 8]; // a record that wraps around its ring
} PerfLayout;

typedef struct {
    PerfLayout *layout;
    struct perf_event_mmap_page *control; // the data follow its page
    size_t size;
    uint64_t head, tail;
} PerfRing;

// A PERF_RECORD_SAMPLE, taken apart. What the event did not ask for is zero.
typedef struct {
    Event event; // its pid, tid, time, and `detail`
    uint64_t address;
    const void *raw;
    bool is_native; // a 64-bit program's
    const __u64 *registers;
    uint64_t register_mask;
    const void *stack;
    uint32_t stack_size;
} PerfSample;

bool perf_ring_map(PerfRing *ring, PerfLayout *layout, int fd, size_t size);
void perf_ring_unmap(PerfRing *ring);

// Reading lies between these two. It sees what had come by the first; the second frees the room.
void perf_ring_begin(PerfRing *ring);
void perf_ring_end(PerfRing *ring);
// The oldest record, or NULL. It lasts until the next peek at a ring of that layout.
const struct perf_event_header *perf_ring_peek(PerfRing *ring);

static inline void perf_ring_pop(PerfRing *ring, const struct perf_event_header *peeked) {
    ring->tail += peeked->size;
}

PerfSample perf_ring_sample(const PerfRing *ring, const struct perf_event_header *record);
// The pid, tid and time of a record that is not a sample.
Event perf_record_stamp(const struct perf_event_header *record);
