// The registers that unwinding starts from. With src/record/cpu.h, all that is particular to a CPU.
#pragma once

#include <linux/types.h>

// For a loop that is several times faster with 256-bit vectors: the CPU picks its version.
#define VECTORISED __attribute__((target_clones("avx2", "default")))

// x86-64 finds a frame from one of these; the dynamic linker's resolver uses bx.
typedef struct {
    __u64 ip, sp, bp, bx;
} Registers;
