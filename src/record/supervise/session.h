// The supervisor's process, and what the recorder says to it over a socket.
#pragma once

#include "src/record/supervise/tracee.h"

// Answered with an int: 0 or an errno. The end of requests means "let everything go".
typedef struct {
    pid_t pid;
    AttachMode mode;
} AttachRequest;

// Runs in a new child, and closes `control` once every process is as good as untraced.
G_GNUC_NORETURN void session_run(const SupervisorOptions *options, int control, int events,
                                 uint32_t *may_ring);
