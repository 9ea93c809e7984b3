// Stands between a shell and the command that ptrace runs: passes signals on, and stops with it.
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    bool is_suspending, is_stopped, has_ended;
    int status;
    struct rusage usage;
} Child;

// Blocks the signals that concern the child, and returns a descriptor that reads them.
int child_signals(void);
// Waits for one of them and acts on it. In the end it sets `has_ended`, `status` and `usage`.
void child_take_signal(Child *child, int signals);
