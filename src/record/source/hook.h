// The memory that the BPF hook (hook.bpf.c) shares with the recorder (bpf.c).
#pragma once

#include "src/record/cpu.h"
#include "src/record/event.h"

enum { HOOK_MAX_STACK = 8192, HINT_COUNT = 1 << 14, HINT_BYTES = 0xffff };
// An event that starts near a ring's end runs on into this, rather than wrap around.
enum { HOOK_RING_SLACK = sizeof(SampleEvent) + HOOK_MAX_STACK + SMALLEST_PAGE + 64 };

typedef struct {
    __u64 ring_size;         // a power of two
    __u32 stack_size;        // to copy where there is no hint
    __u32 repeat_stack_size; // the same, when the CPU's previous fault came from the same place
    __u64 page_size_offset;  // in the kernel's struct perf_sample_data
} HookSettings;

// One for each CPU. Each side's counters have a cache line of their own.
typedef struct {
    __u64 head, latest_place, unused_by_hook[6];
    __u64 tail, unused_by_recorder[7];
    __u8 events[];
} HookRing;

// Hints say how much stack to copy. One is a key, with the size in place of its HINT_BYTES. With
// sp 0 the key stands for an instruction at any depth.
static inline __u64 hint_key(__u64 pid, __u64 ip, __u64 sp) {
    __u64 key = ((ip * 0x9e3779b97f4a7c15 + sp) ^ pid << 40) * 0xbf58476d1ce4e5b9;
    return key & ~(__u64)HINT_BYTES;
}

static inline __u32 hint_slot(__u64 key) {
    return key >> 48 & (HINT_COUNT - 1);
}
