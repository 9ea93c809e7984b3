#include "src/cli/again.h"
#include "src/cli/child.h"
#include "src/cli/recording.h"
#include "src/meter/preload.h"
#include "src/meter/trial.h"
#include "src/record/launch.h"
#include "src/record/proc.h"
#include "src/record/service.h"
#include "src/record/session.h"

#include <string.h>

static bool record_to_end(Recorder *recorder, Child *child, int signals, int listener,
                          GError **error) {
    Service service = {recorder, listener, .off = -1, .after_step = recording_explain_slowness};
    bool is_sound = recorder_publish(recorder, error);
    while (is_sound && !child->has_ended) {
        is_sound = service_run(&service, signals, error) == SERVED_SIGNAL;
        if (is_sound)
            child_take_signal(child, signals);
    }
    session_unlisten(listener);
    if (child->has_ended)
        recorder_set_usage(recorder, &child->usage, child->status);
    return recorder_finish(recorder, is_sound ? error : NULL) && is_sound;
}

static uint64_t trials = 1;
static const char *again;
static bool follows_calls;

static const Option options[] = {
    {"calls", 0, NULL, "Also record each call of functions built with -finstrument-functions",
     option_flag, &follows_calls},
    {"trials", 0, "N", "Run the command N times, and record the last", option_count, &trials},
    {"again", 0, "TRACE", "Repeat that trace's command with its options, and any given here",
     option_text, &again},
    {0},
};

// Returns the status with which to give up, or 0.
static int warm_up(char *const *argv, GError **error) {
    Trial trial;
    for (uint64_t number = 1; number < trials; number++) {
        if (!trial_run(&trial, argv, NULL, 0, error))
            return trial.status ? trial.status : STATUS_OWN_FAILURE;
        if (trial.was_cut_off) {
            fail(error, "a signal ended trial %lu of %lu, so nothing was recorded", number, trials);
            return trial.status ? trial.status : STATUS_OWN_FAILURE;
        }
    }
    return 0;
}

static int run(const Invocation *invocation, GError **error) {
    char **argv = invocation->arguments;
    if (again)
        return run_again(again, invocation, error);
    if (!*argv)
        return fail(error, "run needs a command, as in 'ptrace run -- ./my-program'");
    g_autofree char *line = quote_words(argv);
    shield_own_files();
    if (follows_calls)
        recording_add_calls();
    g_autoptr(Recorder) recorder =
        recording_begin(invocation, ATTACH_BEFORE_EXEC, argv, line, error);
    int refusal = recorder ? warm_up(argv, error) : STATUS_OWN_FAILURE;
    if (refusal)
        return refusal;
    Launch launch;
    if ((follows_calls && !preload_hooks(recorder_step_pool(recorder), error)) ||
        !launch_prepare(&launch, argv, recorder_tracer(recorder), error))
        return STATUS_OWN_FAILURE;
    if (!recorder_attach(recorder, launch.pid, -1, ATTACH_BEFORE_EXEC, error)) {
        launch_abandon(&launch);
        return STATUS_OWN_FAILURE;
    }
    child_hold_signals();
    recording_warn(recorder);
    // Without a listener, only marks and up-to-the-moment listings are lost.
    int listener = session_listen(NULL), failure = launch_release(&launch, error);
    if (failure) {
        session_unlisten(listener);
        return failure;
    }

    int signals = child_signals();
    Child child = {launch.pid};
    if (record_to_end(recorder, &child, signals, listener, error)) {
        g_autofree char *words = recording_last_words(recorder);
        say("%s", words);
        return child.status;
    }
    while (!child.has_ended)
        child_take_signal(&child, signals);
    g_prefix_error(error, "%s ran to its end with status %d, but its trace is cut short: ", *argv,
                   child.status);
    return STATUS_OWN_FAILURE;
}

static const Command run_command = {
    .name = "run",
    .group = GROUP_RECORD,
    .usage = "-- COMMAND [ARGUMENT...]",
    .summary = "Record a command, with its threads and children",
    .details = "Exits with the command's status, or 128 plus the signal that ended it; with 125 if "
               "ptrace itself fails, 126 if the command cannot be run, and 127 if it is not found.",
    .options = {level_options, recording_options, options},
    .runs_program = true,
    .run = run,
};
REGISTER(commands, run_command);

// The trace keeps the option, so that --again makes a profile again.
static int profile(const Invocation *invocation, GError **error) {
    Invocation with_option = *invocation;
    size_t count = g_strv_length(invocation->options) + 1;
    g_autofree char **typed = with_option.options = g_new(char *, count + 1);
    typed[0] = (char *)"--profile";
    memcpy(typed + 1, invocation->options, count * sizeof *typed);
    recording_add_profile();
    return run(&with_option, error);
}

static const Command profile_command = {
    .name = "profile",
    .group = GROUP_MEASURE,
    .usage = "-- COMMAND [ARGUMENT...]",
    .summary = "Record where a command's CPU time goes, beside its faults",
    .details = "The same as 'ptrace run --profile'. Read it with 'ptrace report functions', "
               "'report tree' or 'report buckets'.",
    .options = {level_options, recording_options, options},
    .runs_program = true,
    .run = profile,
};
REGISTER(commands, profile_command);
