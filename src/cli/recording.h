// What the commands that record share.
#pragma once

#include "src/cli/command.h"
#include "src/cli/level_options.h"
#include "src/record/recorder.h"

// List these and level_options among the command's options.
extern const Option recording_options[];

// Before recording_begin(): as --profile does; and follows the calls of instrumented functions.
void recording_add_profile(void);
void recording_add_calls(void);

// `argv` is the command to run, or NULL. `subject` names what is traced, for the trace's heading.
Recorder *recording_begin(const Invocation *invocation, AttachMode mode, char *const *argv,
                          const char *subject, GError **error);
// Says what the user should know before the workload starts.
void recording_warn(const Recorder *recorder);
// Says once how to speed up a recording of references that may look like a hang.
void recording_explain_slowness(const Recorder *recorder);
// The summary, where the trace is, and what it lacks.
char *recording_last_words(const Recorder *recorder);

// Call first. Keeps our own files from taking the numbers of closed standard streams, and a limit
// on file size from killing us. A program that we start sees neither change.
void shield_own_files(void);
// Blocks the signals, which end with 0, and returns a descriptor that reads them.
int take_signals(const int *signals);
