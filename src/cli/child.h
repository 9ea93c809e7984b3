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

// Just before the child starts: blocks the signals that concern it. Ctrl-Z still stops us, or we
// would wait for ever for the exec of a stopped child.
void child_hold_signals(void);
// Once it has started: blocks the rest, and returns a descriptor that reads them all.
int child_signals(void);
// Waits for one of them and acts on it. In the end it sets `has_ended`, `status` and `usage`.
void child_take_signal(Child *child, int signals);
