#include "src/cli/recording.h"
#include "src/record/launch.h"
#include "src/record/proc.h"
#include "src/record/service.h"
#include "src/record/session.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int relayed[] = {SIGCHLD, SIGINT,  SIGQUIT, SIGTERM, SIGHUP,  SIGUSR1, SIGUSR2,
                              SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGPIPE, 0};

typedef struct {
    pid_t pid;
    bool is_suspending, has_ended;
    int status;
    struct rusage usage;
} Child;

static bool is_job_stop(int signal) {
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

// The shell waits for us, not for the program, so we stop when the program has.
static void stop_with(const Child *child) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    kill(child->pid, SIGCONT);
}

static void take_signal(Child *child, int signals) {
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) != sizeof signal)
        return;
    child->is_suspending |= is_job_stop((int)signal.ssi_signo);
    // What the terminal or the program sent to the whole group has reached it already.
    if (signal.ssi_code <= SI_USER && signal.ssi_pid != (uint32_t)child->pid &&
        signal.ssi_pid != (uint32_t)getpid())
        kill(child->pid, (int)signal.ssi_signo);
    int status;
    if (wait4(child->pid, &status, WNOHANG | WUNTRACED, &child->usage) != child->pid)
        return;
    child->has_ended = !WIFSTOPPED(status);
    child->status = shell_status(status);
    if (WIFSTOPPED(status) && (child->is_suspending || is_job_stop(WSTOPSIG(status))))
        stop_with(child);
    child->is_suspending = false;
}

static bool record_to_end(Recorder *recorder, Child *child, int signals, int listener,
                          GError **error) {
    Service service = {recorder, listener, .off = -1};
    bool is_sound = recorder_publish(recorder, error);
    while (is_sound && !child->has_ended) {
        is_sound = service_run(&service, signals, error) == SERVED_SIGNAL;
        if (is_sound)
            take_signal(child, signals);
    }
    session_unlisten(listener);
    if (child->has_ended)
        recorder_set_usage(recorder, &child->usage, child->status);
    return recorder_finish(recorder, is_sound ? error : NULL) && is_sound;
}

static int run(const Invocation *invocation, GError **error) {
    char **argv = invocation->arguments;
    if (!*argv)
        return fail(error, "run needs a command, as in 'ptrace run -- ./my-program'");
    g_autofree char *line = quote_words(argv);
    g_autoptr(Recorder) recorder =
        recording_begin(invocation, ATTACH_BEFORE_EXEC, argv, line, error);
    Launch launch;
    if (!recorder || !launch_prepare(&launch, argv, recorder_tracer(recorder), error))
        return STATUS_OWN_FAILURE;
    int signals = take_signals(relayed);
    if (!recorder_attach(recorder, launch.pid, -1, ATTACH_BEFORE_EXEC, error)) {
        launch_abandon(&launch);
        return STATUS_OWN_FAILURE;
    }
    recording_warn(recorder);
    // Without a listener, only marks and up-to-the-moment listings are lost.
    int listener = session_listen(NULL), failure = launch_release(&launch, error);
    if (failure) {
        session_unlisten(listener);
        return failure;
    }

    Child child = {launch.pid};
    if (record_to_end(recorder, &child, signals, listener, error)) {
        g_autofree char *words = recording_last_words(recorder);
        say("%s", words);
        return child.status;
    }
    while (!child.has_ended)
        take_signal(&child, signals);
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
    .options = {level_options, recording_options},
    .runs_program = true,
    .run = run,
};
REGISTER(commands, run_command);
