// Runs a recorder, and answers the other ptrace commands that ask things of it.
#pragma once

#include "src/record/recorder.h"

// A program that records itself through libptrac.
typedef struct {
    pid_t pid;
    int connection; // lasts from question to question; -1 once the program has closed it
    int pidfd;
} Owner;

typedef struct {
    Recorder *recorder;
    int listener; // from session_listen(), or -1
    int off;      // the connection that asked to turn it off, or -1
    // From background_claim(), or NULL. With one, it takes marks and `off` from any process.
    const int *claim;
    Owner *owner;                                 // who alone can turn it off, or NULL
    void (*after_step)(const Recorder *recorder); // or NULL
} Service;

typedef enum { SERVED_SIGNAL, SERVED_OFF, SERVED_DESERTED, SERVED_FAILURE } Served;

// Returns when `signals` is readable, the recording fails or it is turned off; also when its owner
// has ended or, in the background, when nothing is left to record or nobody could turn it off.
Served service_run(Service *service, int signals, GError **error);

// What the recording holds and lacks, in a line or a few.
char *recording_summary(const Recorder *recorder);
