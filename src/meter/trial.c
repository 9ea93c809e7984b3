#include "src/meter/trial.h"

#include "src/record/clock.h"
#include "src/record/launch.h"
#include "src/record/proc.h"

#include <sys/wait.h>
#include <unistd.h>

// The kernel keeps no peak of locked memory, so we look: often at first, and for 1% of the time.
static const uint64_t SHORTEST_REST = MILLISECOND, LONGEST_REST = 10 * MILLISECOND;
enum { REST_PER_LOOK = 100 };

static uint64_t wired_bytes(pid_t root) {
    g_autoptr(GArray) family = g_array_new(false, false, sizeof(pid_t));
    g_array_append_val(family, root);
    uint64_t total = 0;
    for (unsigned i = 0; i < family->len; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        int64_t kib = proc_status_number(pid, "VmLck");
        total += MAX(kib, 0) * 1024;
        g_autoptr(GArray) children = proc_children(pid);
        g_array_append_vals(family, children->data, children->len);
    }
    return total;
}

// Returns how long to rest before the next look.
static uint64_t look_at_wired(Trial *trial, pid_t pid, uint64_t start) {
    uint64_t before = cpu_time(), wired = wired_bytes(pid);
    trial->used[USED_WIRED_MEMORY] = MAX(trial->used[USED_WIRED_MEMORY], wired);
    uint64_t age = clock_now() - start, cost = cpu_time() - before;
    return MAX(CLAMP(age / 4, SHORTEST_REST, LONGEST_REST), MIN(cost * REST_PER_LOOK, age));
}

static void await_end(Trial *trial, pid_t pid, const sigset_t *signals, uint64_t start) {
    int status;
    struct rusage usage;
    for (uint64_t rest = SHORTEST_REST; wait4(pid, &status, WNOHANG, &usage) != pid;) {
        siginfo_t info;
        struct timespec timeout = {(time_t)(rest / SECOND), (long)(rest % SECOND)};
        int signal = sigtimedwait(signals, &info, &timeout);
        if (signal < 0) {
            rest = look_at_wired(trial, pid, start);
        } else if (signal != SIGCHLD) {
            trial->was_cut_off |= signal != SIGUSR1 && signal != SIGUSR2;
            // What the terminal or the program sent to the whole group has reached it already.
            if (info.si_code <= SI_USER && info.si_pid != pid)
                kill(pid, signal);
        }
    }
    trial->used[USED_ELAPSED] = clock_now() - start;
    used_from_rusage(trial->used, &usage);
    trial->status = shell_status(status);
    trial->was_cut_off |= WIFSIGNALED(status);
}

static sigset_t awaited_signals(void) {
    static const int awaited[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(awaited); i++)
        sigaddset(&signals, awaited[i]);
    return signals;
}

bool trial_run(Trial *trial, char *const *argv, CounterEvent *events, int event_count,
               GError **error) {
    *trial = (Trial){0};
    Launch launch;
    if (!launch_prepare(&launch, argv, 0, error))
        return false;
    sigset_t signals = awaited_signals(), mask;
    sigprocmask(SIG_BLOCK, &signals, &mask);
    for (int i = 0; i < event_count; i++)
        trial->events[i].result = ptrac_event_open(&events[i], launch.pid);

    uint64_t start = clock_now();
    bool runs = !(trial->status = launch_release(&launch, error));
    if (runs)
        await_end(trial, launch.pid, &signals, start);

    for (int i = 0; i < event_count; i++) {
        if (trial->events[i].result < 0)
            continue;
        trial->events[i].reading = ptrac_event_read(trial->events[i].result);
        close(trial->events[i].result);
    }
    // Ctrl-C reaches us and the program at once, and must not end us before we have reported.
    for (int signal; (signal = sigtimedwait(&signals, NULL, &(struct timespec){0})) > 0;)
        trial->was_cut_off |= signal != SIGCHLD;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return runs;
}
