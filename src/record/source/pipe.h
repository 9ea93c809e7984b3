// Events that another process writes whole into a pipe.
#pragma once

#include "src/record/intake.h"

typedef struct {
    int fd;
    atomic_bool has_ended;
    size_t held;
    _Alignas(Event) char bytes[2 * MAX_EVENT_SIZE];
} EventPipe;

// The descriptor stays the caller's. Free the result with g_free(), after the intake.
EventPipe *event_pipe_connect(int fd, Intake *intake);
