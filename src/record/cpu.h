// How x86-64 hands registers to perf and to BPF. The BPF hook includes this too.
#pragma once

#include "decode/cpu.h"

#include <asm/perf_regs.h>

#define PERF_REGISTER(name) (1ULL << PERF_REG_X86_##name)
#define FRAME_REGISTERS                                                                            \
    (PERF_REGISTER(BX) | PERF_REGISTER(BP) | PERF_REGISTER(SP) | PERF_REGISTER(IP))
#define PLACE_REGISTERS (PERF_REGISTER(SP) | PERF_REGISTER(IP))
#define ARGUMENT_REGISTERS                                                                         \
    (PERF_REGISTER(DI) | PERF_REGISTER(SI) | PERF_REGISTER(DX) | PERF_REGISTER(R10))

// A sample holds the registers of its mask, in the order of their bits.
static inline __u64 sampled_register(const __u64 *values, __u64 mask, __u64 bit) {
    return mask & bit ? values[__builtin_popcountll(mask & (bit - 1))] : 0;
}

static inline Registers sampled_registers(const __u64 *values, __u64 mask) {
    return (Registers){sampled_register(values, mask, PERF_REGISTER(IP)),
                       sampled_register(values, mask, PERF_REGISTER(SP)),
                       sampled_register(values, mask, PERF_REGISTER(BP)),
                       sampled_register(values, mask, PERF_REGISTER(BX))};
}

// A system call leaves its arguments in their registers.
static inline void sampled_arguments(const __u64 *values, __u64 mask, __u64 arguments[4]) {
    arguments[0] = sampled_register(values, mask, PERF_REGISTER(DI));
    arguments[1] = sampled_register(values, mask, PERF_REGISTER(SI));
    arguments[2] = sampled_register(values, mask, PERF_REGISTER(DX));
    arguments[3] = sampled_register(values, mask, PERF_REGISTER(R10));
}

// Of a struct pt_regs.
#define SAVED_REGISTERS(saved) ((Registers){(saved)->rip, (saved)->rsp, (saved)->rbp, (saved)->rbx})
#define SAVED_IN_KERNEL(saved) (!((saved)->cs & 3))
// Stores reach other CPUs in order, so only the compiler must be held back.
#define STORE_BARRIER() __asm__ volatile("" ::: "memory")

enum { MAX_INSTRUCTION_LENGTH = 15, SMALLEST_PAGE = 4096, HUGE_PAGE_SHIFT = 21 };
