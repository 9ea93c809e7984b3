#include "src/record/supervise/machine.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum { CODE_SEGMENT_64 = 0x33 };

static const uint8_t call_instruction[] = {0x0f, 0x05};
const uint64_t huge_page_bytes = 2 << 20, red_zone_bytes = 128,
               user_address_limit = (1ULL << 47) - 4096;

bool machine_get(pid_t tid, Machine *machine) {
    return !ptrace(PTRACE_GETREGS, tid, NULL, machine);
}

bool machine_set(pid_t tid, const Machine *machine) {
    return !ptrace(PTRACE_SETREGS, tid, NULL, machine);
}

bool machine_is_64_bit(const Machine *machine) {
    return machine->cs == CODE_SEGMENT_64;
}

Registers machine_registers(const Machine *machine) {
    return (Registers){machine->rip, machine->rsp, machine->rbp, machine->rbx};
}

void machine_jump(Machine *machine, uint64_t address) {
    machine->rip = address;
}

static Call in_general_form(Call call) {
    switch (call.number) {
    case SYS_fork:
        return (Call){SYS_clone, {0}, call.result};
    case SYS_vfork:
        return (Call){SYS_clone, {CLONE_VM | CLONE_VFORK}, call.result};
    case SYS_open:
        return (Call){SYS_openat, {AT_FDCWD, call.arguments[0], call.arguments[1]}, call.result};
    case SYS_epoll_wait:
        call.number = SYS_epoll_pwait;
        return call;
    case SYS_poll:
    case SYS_select:
    case SYS_pause:
        return (Call){SYS_ppoll, {0}, call.result};
    default:
        if (call.number > 0 && call.number & __X32_SYSCALL_BIT)
            call.number = FOREIGN_CALL;
        return call;
    }
}

Call machine_call(const Machine *machine) {
    return in_general_form((Call){
        (int)machine->orig_rax < 0 ? NO_CALL : (int)machine->orig_rax,
        {machine->rdi, machine->rsi, machine->rdx, machine->r10, machine->r8, machine->r9},
        machine->rax,
    });
}

Call machine_entered_call(uint32_t architecture, uint64_t number, const uint64_t arguments[6]) {
    Call call = {architecture == AUDIT_ARCH_X86_64 ? (int)number : FOREIGN_CALL};
    memcpy(call.arguments, arguments, sizeof call.arguments);
    return in_general_form(call);
}

void machine_set_result(Machine *machine, int64_t result) {
    machine->rax = result;
}

void machine_forget_call(Machine *machine) {
    machine->orig_rax = -1;
}

void machine_prepare_call(Machine *machine, uint64_t instruction, const Call *call) {
    machine_forget_call(machine);
    machine->rip = instruction;
    machine->rax = call->number;
    machine->rdi = call->arguments[0];
    machine->rsi = call->arguments[1];
    machine->rdx = call->arguments[2];
    machine->r10 = call->arguments[3];
    machine->r8 = call->arguments[4];
    machine->r9 = call->arguments[5];
}

uint64_t machine_call_instruction(const Machine *machine) {
    return machine->rip - sizeof call_instruction;
}

const uint8_t *machine_find_call_instruction(const uint8_t *code, size_t size) {
    return memmem(code, size, call_instruction, sizeof call_instruction);
}

uint64_t machine_clone_child_tid(const Call *call) {
    return call->arguments[3];
}
