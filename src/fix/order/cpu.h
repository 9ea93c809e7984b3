// What breakpoints need to know of the CPU, beyond src/record/supervise/machine.h.
#pragma once

#include <elf.h>

enum {
    NATIVE_MACHINE = EM_X86_64,
    BREAKPOINT = 0xcc, // one byte, and the thread stops after it
    SYSCALL_LENGTH = 2,
    RED_ZONE = 128,
};
