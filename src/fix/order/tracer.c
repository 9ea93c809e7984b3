#include "src/fix/order/tracer.h"

#include "src/fix/order/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct Tracer {
    pid_t pid; // 0 once it has ended
    Breakpoints *breakpoints;
    FirstCalls *calls; // shared with the tracer's process
    size_t calls_size;
};

static volatile sig_atomic_t must_leave;

// The alarm ends a wait that began just after the flag was looked at.
static void ask_to_leave(G_GNUC_UNUSED int signal) {
    must_leave = true;
    alarm(1);
}

// Neither the terminal's signals nor a kill by name are meant for this process.
static void stand_apart(pid_t creator) {
    setsid();
    prctl(PR_SET_NAME, "order-tracer");
    sigset_t others;
    sigfillset(&others);
    for (const int *signal = (const int[]){SIGTERM, SIGALRM, 0}; *signal; signal++) {
        sigaction(*signal, &(struct sigaction){.sa_handler = ask_to_leave}, NULL);
        sigdelset(&others, *signal);
    }
    sigprocmask(SIG_SETMASK, &others, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != creator)
        must_leave = true;
    struct rlimit files; // one for each process
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

G_NORETURN static void run_tracer(Tracer *tracer, pid_t creator, pid_t pid, int answer) {
    stand_apart(creator);
    int cause = follow_seize(pid) ? 0 : errno;
    if (write(answer, &cause, sizeof cause) < 0)
        must_leave = true;
    // A copy of the program's pipes, kept open here, would hold back their end.
    closefrom(0);
    if (!cause)
        follow(tracer->breakpoints, pid, tracer->calls, &must_leave);
    _exit(0);
}

static bool spawn(Tracer *tracer, pid_t pid, GError **error) {
    int answer[2], cause = ECHILD;
    if (pipe2(answer, O_CLOEXEC))
        return fail_errno(error, "cannot start the tracer");
    pid_t creator = getpid(), forked = fork();
    if (!forked)
        run_tracer(tracer, creator, pid, answer[1]);
    tracer->pid = MAX(forked, 0);
    close(answer[1]);
    if (forked < 0 || TEMP_FAILURE_RETRY(read(answer[0], &cause, sizeof cause)) < 0)
        cause = errno;
    close(answer[0]);
    errno = cause;
    return !cause || fail_errno(error, "cannot trace the command with ptrace(2), which a debugger, "
                                       "kernel.yama.ptrace_scope or a container may prevent");
}

Tracer *tracer_start(const Binary *binary, pid_t pid, GError **error) {
    g_autoptr(Tracer) tracer = g_new0(Tracer, 1);
    if (!(tracer->breakpoints = breakpoints_new(binary, error)))
        return NULL;
    tracer->calls_size = sizeof(FirstCalls) + binary->entries->len * sizeof(uint32_t);
    void *shared =
        mmap(NULL, tracer->calls_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        fail_errno(error, "cannot start the tracer");
        return NULL;
    }
    tracer->calls = shared;
    return spawn(tracer, pid, error) ? g_steal_pointer(&tracer) : NULL;
}

// Returns its wait status.
static int stop(Tracer *tracer) {
    int status = 0;
    if (tracer->pid) {
        kill(tracer->pid, SIGTERM);
        TEMP_FAILURE_RETRY(waitpid(tracer->pid, &status, 0));
    }
    tracer->pid = 0;
    return status;
}

const FirstCalls *tracer_finish(Tracer *tracer, GError **error) {
    if (!stop(tracer))
        return tracer->calls;
    fail(error, "the tracer was killed, and the command with it");
    return NULL;
}

void tracer_free(Tracer *tracer) {
    if (!tracer)
        return;
    stop(tracer);
    if (tracer->calls)
        munmap(tracer->calls, tracer->calls_size);
    breakpoints_free(tracer->breakpoints);
    g_free(tracer);
}
