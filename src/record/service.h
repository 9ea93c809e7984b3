// Runs a recorder, and answers the other ptrace commands that ask things of it.
#pragma once

#include "src/record/recorder.h"

typedef struct {
    Recorder *recorder;
    int listener;       // from session_listen(), or -1
    bool is_background; // it takes marks from anyone, and can be turned off
    int off;            // the connection that asked for that, or -1
} Service;

typedef enum { SERVED_SIGNAL, SERVED_OFF, SERVED_DESERTED, SERVED_FAILURE } Served;

// Returns when `signals` is readable or the recording fails; in the background, also when asked
// to, or when nothing is left to record.
Served service_run(Service *service, int signals, GError **error);

// What the recording holds and lacks, in a line or a few.
char *recording_summary(const Recorder *recorder);
