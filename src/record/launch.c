#include "src/record/launch.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int failure_status(int cause) {
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

// Says that it is ready, waits to be released, and answers only if exec fails.
static G_NORETURN void be_child(int socket, char *const *argv, pid_t tracer) {
    int message = 0;
    if (tracer)
        prctl(PR_SET_PTRACER, tracer);
    if (send(socket, &message, sizeof message, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(recv(socket, &message, sizeof message, 0)) <= 0)
        _exit(STATUS_CANNOT_RUN);
    execvp(argv[0], argv);
    message = errno;
    send(socket, &message, sizeof message, MSG_NOSIGNAL);
    _exit(failure_status(message));
}

bool launch_prepare(Launch *launch, char *const *argv, pid_t tracer, GError **error) {
    int sockets[2], ready;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
        return fail_errno(error, "cannot start %s", argv[0]);
    *launch = (Launch){fork(), sockets[0], argv[0]};
    if (!launch->pid) {
        close(sockets[0]);
        be_child(sockets[1], argv, tracer);
    }
    close(sockets[1]);
    if (launch->pid < 0) {
        close(sockets[0]);
        return fail_errno(error, "cannot start %s", argv[0]);
    }
    // An ignored SIGCHLD, if we inherited one, would throw the child's status away.
    signal(SIGCHLD, SIG_DFL);
    TEMP_FAILURE_RETRY(recv(launch->socket, &ready, sizeof ready, 0));
    return true;
}

int launch_release(Launch *launch, GError **error) {
    int cause = 0;
    if (send(launch->socket, &cause, sizeof cause, MSG_NOSIGNAL) < 0)
        cause = EINTR; // it was killed as it waited
    else
        TEMP_FAILURE_RETRY(recv(launch->socket, &cause, sizeof cause, 0));
    if (!cause) {
        close(launch->socket);
        return 0;
    }
    launch_abandon(launch);
    errno = cause;
    fail_errno(error, "cannot run '%s'", launch->name);
    return failure_status(cause);
}

void launch_abandon(Launch *launch) {
    shutdown(launch->socket, SHUT_RDWR);
    close(launch->socket);
    TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
