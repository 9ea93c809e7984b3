#include "src/cli/child.h"

#include "src/cli/recording.h"
#include "src/record/launch.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int relayed[] = {SIGCHLD, SIGINT,  SIGQUIT, SIGTERM, SIGHUP,  SIGUSR1, SIGUSR2,
                              SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGPIPE, 0};

static bool is_job_stop(int signal) {
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

void child_hold_signals(void) {
    sigset_t held;
    sigemptyset(&held);
    for (const int *signal = relayed; *signal; signal++)
        if (!is_job_stop(*signal))
            sigaddset(&held, *signal);
    sigprocmask(SIG_BLOCK, &held, NULL);
}

int child_signals(void) {
    return take_signals(relayed);
}

// The shell waits for us, not for the program, so we stop when the program has.
static void stop_with(Child *child) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    kill(child->pid, SIGCONT);
    child->is_stopped = child->is_suspending = false;
}

void child_take_signal(Child *child, int signals) {
    struct signalfd_siginfo signal;
    if (read(signals, &signal, sizeof signal) != sizeof signal)
        return;
    child->is_suspending |= is_job_stop((int)signal.ssi_signo);
    // What the terminal or the program sent to the whole group has reached it already.
    if (signal.ssi_code <= SI_USER && signal.ssi_pid != (uint32_t)child->pid &&
        signal.ssi_pid != (uint32_t)getpid())
        kill(child->pid, (int)signal.ssi_signo);
    int status;
    if (wait4(child->pid, &status, WNOHANG | WUNTRACED | WCONTINUED, &child->usage) == child->pid) {
        child->is_stopped = WIFSTOPPED(status);
        child->has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        child->status = shell_status(status);
        child->is_suspending |= child->is_stopped && is_job_stop(WSTOPSIG(status));
    }
    // One that SIGSTOP has stopped may be continued behind our back, so that alone does not stop
    // us.
    if (child->is_stopped && child->is_suspending)
        stop_with(child);
}
