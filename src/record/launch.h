// Starts a command as env(1) would, in two steps, so that tracing can begin before its exec.
#pragma once

#include "decode/error.h"

#include <sys/types.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

typedef struct {
    pid_t pid;
    int socket; // to the child, until its exec
    const char *name;
} Launch;

// Forks a child that waits. `tracer`, unless 0, may attach to it under Yama. The child inherits
// signals and limits as they are now, so change them afterwards.
bool launch_prepare(Launch *launch, char *const *argv, pid_t tracer, GError **error);
// Lets the child exec. Returns 0, or reaps it and returns the status for its failure.
int launch_release(Launch *launch, GError **error);
// Ends and reaps a child that was not released.
void launch_abandon(Launch *launch);

// A wait status as a shell reports it.
int shell_status(int wait_status);
