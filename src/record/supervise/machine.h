// A stopped thread's registers and system calls. x86_64.c has all that is particular to the CPU.
#pragma once

#include "decode/cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct user_regs_struct Machine;

enum { NO_CALL = -1, FOREIGN_CALL = -2 };

// A call that only some CPUs have appears as its general form: fork as clone, poll as ppoll.
typedef struct {
    int64_t number; // SYS_*, NO_CALL, or FOREIGN_CALL if made through another ABI
    uint64_t arguments[6];
    int64_t result;
} Call;

extern const uint64_t huge_page_bytes, red_zone_bytes, user_address_limit;

bool machine_get(pid_t tid, Machine *machine);
bool machine_set(pid_t tid, const Machine *machine);
bool machine_is_64_bit(const Machine *machine);
Registers machine_registers(const Machine *machine);
void machine_jump(Machine *machine, uint64_t address);

// The call from which the thread is returning.
Call machine_call(const Machine *machine);
// A call as PTRACE_GET_SYSCALL_INFO describes it.
Call machine_entered_call(uint32_t architecture, uint64_t number, const uint64_t arguments[6]);
void machine_set_result(Machine *machine, int64_t result);
// Keeps the result, but the thread no longer counts as returning from a call.
void machine_forget_call(Machine *machine);

// Has the thread make this call next, through the system-call instruction at `instruction`.
void machine_prepare_call(Machine *machine, uint64_t instruction, const Call *call);
// The instruction that made the call from which the thread is returning.
uint64_t machine_call_instruction(const Machine *machine);
// The first system-call instruction in the code, or NULL.
const uint8_t *machine_find_call_instruction(const uint8_t *code, size_t size);
// Where a clone call is to clear the thread's id when it ends.
uint64_t machine_clone_child_tid(const Call *call);
