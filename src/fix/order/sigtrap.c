#include "src/fix/order/sigtrap.h"

#include "src/fix/order/cpu.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFAULT ((uint64_t)SIG_DFL)
#define IGNORE ((uint64_t)SIG_IGN)
#define TRAP_BIT (1ULL << (SIGTRAP - 1))

static uint64_t get_mask(pid_t tid) {
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask);
    return mask;
}

static void set_mask(pid_t tid, uint64_t mask) {
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

TrapAction sigtrap_inherited(void) {
    struct sigaction ours;
    sigaction(SIGTRAP, NULL, &ours);
    return (TrapAction){(uint64_t)ours.sa_handler};
}

void sigtrap_note_exec(TrapAction *action) {
    *action = (TrapAction){action->handler == IGNORE ? IGNORE : DEFAULT};
}

void sigtrap_note_delivery(TrapAction *action) {
    if (action->flags & SA_RESETHAND && action->handler != IGNORE)
        action->handler = DEFAULT;
}

void sigtrap_note_mask(TrapState *state, pid_t tid) {
    state->is_blocked = get_mask(tid) & TRAP_BIT;
}

bool sigtrap_is_pending(pid_t tid) {
    siginfo_t signal;
    struct __ptrace_peeksiginfo_args which = {.nr = 1};
    for (; ptrace(PTRACE_PEEKSIGINFO, tid, &which, &signal) == 1; which.off++)
        if (signal.si_signo == SIGTRAP)
            return !(get_mask(tid) & TRAP_BIT);
    return false;
}

void sigtrap_repair(TrapState *state, pid_t tid, const Machine *machine, const TrapAction *action,
                    int memory, uint64_t gate) {
    bool was_reset = action->handler == IGNORE || (state->is_blocked && action->handler != DEFAULT);
    if (!was_reset && !state->is_blocked) {
        machine_set(tid, machine);
        return;
    }
    state->mask = get_mask(tid) | (state->is_blocked ? TRAP_BIT : 0);
    state->machine = *machine;
    uint64_t copy = machine_registers(machine).sp - RED_ZONE - sizeof *action;
    if (!was_reset || !gate ||
        pwrite(memory, action, sizeof *action, (off_t)copy) != sizeof *action) {
        sigtrap_finish_repair(state, tid);
        return;
    }
    Machine calling = *machine;
    machine_prepare_call(&calling, gate,
                         &(Call){SYS_rt_sigaction, {SIGTRAP, copy, 0, sizeof action->mask}});
    machine_set(tid, &calling);
    set_mask(tid, UINT64_MAX);
    state->is_repairing = true;
}

void sigtrap_finish_repair(TrapState *state, pid_t tid) {
    machine_set(tid, &state->machine);
    set_mask(tid, state->mask);
    state->is_repairing = false;
}
