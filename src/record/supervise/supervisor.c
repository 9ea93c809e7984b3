#include "src/record/supervise/supervisor.h"

#include "src/record/supervise/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { PIPE_BYTES = 1 << 20, MAY_RING_BYTES = TID_LIMIT * sizeof(uint32_t) };

struct Supervisor {
    pid_t pid;
    int control, events;
    uint32_t *may_ring;
    bool stopped;
};

Supervisor *supervisor_start(const SupervisorOptions *options, GError **error) {
    int control[2] = {-1, -1}, events[2] = {-1, -1};
    uint32_t *may_ring =
        mmap(NULL, MAY_RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = -1;
    if (may_ring != MAP_FAILED && !pipe2(events, O_CLOEXEC) &&
        !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control)) {
        fcntl(events[1], F_SETPIPE_SZ, PIPE_BYTES);
        fcntl(events[1], F_SETFL, O_NONBLOCK);
        pid = fork();
    }
    if (!pid)
        session_run(options, control[1], events[1], may_ring);
    if (pid < 0)
        fail_errno(error, "cannot start the supervisor");
    close(control[1]);
    close(events[1]);
    Supervisor *supervisor = g_new(Supervisor, 1);
    *supervisor = (Supervisor){pid, control[0], events[0], may_ring, .stopped = pid < 0};
    if (pid < 0)
        g_clear_pointer(&supervisor, supervisor_free);
    return supervisor;
}

// Whether the supervisor has begun to exit, if only by closing its descriptors.
static bool is_exiting(pid_t pid) {
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/0", pid);
    return access(link, F_OK);
}

void supervisor_stop(Supervisor *supervisor) {
    if (!supervisor || supervisor->stopped)
        return;
    shutdown(supervisor->control, SHUT_WR);
    int answer;
    while (recv(supervisor->control, &answer, sizeof answer, 0) < 0 && errno == EINTR)
        continue;
    if (is_exiting(supervisor->pid))
        supervisor_died(supervisor);
    supervisor->stopped = true;
}

void supervisor_free(Supervisor *supervisor) {
    if (!supervisor)
        return;
    supervisor_stop(supervisor);
    close(supervisor->control);
    close(supervisor->events);
    if (supervisor->may_ring != MAP_FAILED)
        munmap(supervisor->may_ring, MAY_RING_BYTES);
    g_free(supervisor);
}

pid_t supervisor_pid(const Supervisor *supervisor) {
    return supervisor->pid;
}

static bool explain_refusal(pid_t pid, AttachMode mode, GError **error) {
    int64_t tracer = proc_status_number(pid, "TracerPid");
    if (tracer > 0)
        return fail(error, "cannot attach to process %d: process %d is tracing it already", pid,
                    (int)tracer);
    g_autofree char *scope = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
    if (!scope || scope[0] == '0' ||
        (scope[0] == '1' && proc_status_number(pid, "Uid") != getuid()))
        return fail(error,
                    "cannot attach to process %d: not permitted; run as root, or use "
                    "--level faults",
                    pid);
    if (scope[0] == '1' && mode == ATTACH_SHELL)
        return fail(error, "cannot attach to the shell: Yama forbids it (kernel.yama.ptrace_scope "
                           "is 1); start a traced one with `ptrace run --level LEVEL -- $SHELL`");
    return fail(error,
                "cannot attach to process %d: Yama forbids it (kernel.yama.ptrace_scope is %c); %s",
                pid, scope[0], scope[0] == '3' ? "use --level faults" : "run as root");
}

// A child stands to us as the supervisor does to a shell: it is no ancestor.
bool supervisor_probe_attaching(GError **error) {
    pid_t self = getpid(), child = fork();
    if (!child)
        _exit(ptrace(PTRACE_SEIZE, self, NULL, 0) != 0);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return fail_errno(error, "cannot start a process");
    return !status || explain_refusal(self, ATTACH_SHELL, error);
}

bool supervisor_attach(Supervisor *supervisor, pid_t pid, AttachMode mode, GError **error) {
    AttachRequest request = {pid, mode};
    int answer;
    if (send(supervisor->control, &request, sizeof request, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(recv(supervisor->control, &answer, sizeof answer, 0)) != sizeof answer)
        return fail(error, "cannot attach to process %d: the supervisor has ended", pid);
    if (answer == EPERM)
        return explain_refusal(pid, mode, error);
    errno = answer;
    return !answer || fail_errno(error, "cannot attach to process %d", pid);
}

int supervisor_events(const Supervisor *supervisor) {
    return supervisor->events;
}

void supervisor_died(Supervisor *supervisor) {
    if (supervisor->stopped)
        return;
    supervisor->stopped = true;
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(supervisor->pid, &status, 0));
    if (!status)
        return;
    // A doorbell that rang at the last moment stops its thread with nobody there to suppress it.
    for (pid_t tid = 1; tid < TID_LIMIT; tid++)
        if (supervisor->may_ring[tid] && supervisor->may_ring[tid] == task_birth(tid) &&
            (task_has_stop_pending(tid) || task_state(tid) != 'S'))
            kill(tid, SIGCONT);
}
