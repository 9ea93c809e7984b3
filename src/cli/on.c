#include "src/cli/recording.h"
#include "src/record/caller.h"
#include "src/record/proc.h"
#include "src/record/service.h"
#include "src/record/session.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t chosen_pid;
static const char *cgroup;
static bool wants_all, for_library;

static const Option options[] = {
    {"pid", 'p', "PID", "Trace this process and what it starts, not the calling shell",
     option_count, &chosen_pid},
    {"cgroup", 0, "PATH", "Trace every process of this cgroup", option_text, &cgroup},
    {"all", 0, NULL, "Trace every process of the system", option_flag, &wants_all},
    {"library", 0, NULL, "For libptrac: trace the program whose socket is the standard input",
     option_flag, &for_library},
    {0},
};

static const int endings[] = {SIGTERM, SIGINT, SIGHUP, 0};

typedef struct {
    pid_t pid;
    int cgroup;
    AttachMode mode;
    char description[256];
} Subject;

static bool choose_group(Subject *subject, GError **error) {
    g_snprintf(subject->description, sizeof subject->description, "%s%s",
               cgroup ? "cgroup " : "the whole system", cgroup ? cgroup : "");
    if (!cgroup)
        return true;
    g_autofree char *in_hierarchy = g_build_filename("/sys/fs/cgroup", cgroup, NULL);
    subject->cgroup = open(access(in_hierarchy, F_OK) ? cgroup : in_hierarchy,
                           O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    if (subject->cgroup < 0 || fstatfs(subject->cgroup, &system))
        return fail_errno(error, "cannot open the cgroup %s", cgroup);
    return system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC ||
           fail(error, "%s is not a cgroup; name a folder under /sys/fs/cgroup", cgroup);
}

static bool choose_subject(Subject *subject, GError **error) {
    *subject = (Subject){.cgroup = -1, .mode = ATTACH_RUNNING};
    if (!!chosen_pid + !!cgroup + wants_all > 1)
        return fail(error, "give only one of --pid, --cgroup and --all");
    if (cgroup || wants_all)
        return choose_group(subject, error);
    if (!chosen_pid) {
        subject->mode = ATTACH_SHELL;
        subject->pid = find_caller(error);
    } else if (chosen_pid > INT_MAX ||
               (subject->pid = (pid_t)proc_status_number((pid_t)chosen_pid, "Tgid")) < 0) {
        return fail(error, "there is no process %lu", chosen_pid);
    }
    g_autofree char *name = proc_name(subject->pid);
    g_snprintf(subject->description, sizeof subject->description,
               chosen_pid ? "%s (pid %d)" : "what %s (pid %d) starts", name, subject->pid);
    return subject->pid;
}

// A pipe that we kept open would keep its reader waiting, and a folder its disk from unmounting.
static void leave_terminal(void) {
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    close(nothing);
    (void)!chdir("/");
}

static char *explain_end(const Recorder *recorder, const char *subject, Served served,
                         const GError *failure) {
    if (failure)
        return g_strdup_printf("the trace is cut short: %s", failure->message);
    g_autofree char *words = recording_last_words(recorder);
    g_autofree char *empty =
        g_strdup_printf("\n  Nothing was recorded: it traced only %s", subject);
    return g_strconcat(served == SERVED_DESERTED ? "the traced processes have ended; "
                       : served == SERVED_SIGNAL ? "a signal ended the recording; "
                                                 : "",
                       words, recorder_count(recorder) ? "" : empty, NULL);
}

static void serve(Service *service, const char *subject, int signals) {
    int claim = *service->claim;
    g_autoptr(GError) failure = NULL;
    Served served = service_run(service, signals, &failure);
    recorder_finish(service->recorder, failure ? NULL : &failure);
    g_autofree char *words = explain_end(service->recorder, subject, served, failure);
    Answer result = failure ? ANSWER_FAILED : ANSWER_DONE;
    // Where nobody asked, the next `off` or `status` finds the words in the file.
    bool was_asked = served == SERVED_OFF;
    background_write(claim, was_asked ? NULL : recorder_path(service->recorder), result,
                     was_asked ? NULL : words);
    close(claim);
    session_unlisten(service->listener);
    if (was_asked)
        channel_send(service->off, (Head){result}, words);
}

// Writes a byte to `ready` once it records.
static int be_recorder(const Invocation *invocation, const Subject *subject, int ready,
                       GError **error) {
    setsid();
    int claim = background_claim(error);
    if (claim < 0)
        return STATUS_FAILED;
    g_autoptr(Recorder) recorder =
        recording_begin(invocation, subject->mode, NULL, subject->description, error);
    int signals = take_signals(endings);
    if (!recorder ||
        !recorder_attach(recorder, subject->pid, subject->cgroup, subject->mode, error))
        return STATUS_FAILED;
    // Ctrl-C reaches only the command that waits for us, as we have left its session.
    if (poll(&(struct pollfd){ready}, 1, 0))
        return STATUS_FAILED;
    Service service = {recorder, session_listen(error), .off = -1, .claim = &claim};
    if (service.listener < 0 || !recorder_publish(recorder, error)) {
        session_unlisten(service.listener);
        return STATUS_FAILED;
    }
    background_write(claim, recorder_path(recorder), 0, NULL);
    recording_warn(recorder);
    say("tracing %s, until 'ptrace off'", subject->description);
    leave_terminal();
    (void)!write(ready, "", 1);
    close(ready);
    serve(&service, subject->description, signals);
    return STATUS_OK;
}

// Under Yama only the program itself can let the supervisor attach, so it hears of it first.
static bool greet(const Owner *owner, const Recorder *recorder, GError **error) {
    Head head = {ANSWER_DONE, {getpid(), recorder_tracer(recorder)}};
    return (channel_send(owner->connection, head, "") &&
            channel_receive(owner->connection, &head, &(char){0}, 1, FOREVER)) ||
           fail_errno(error, "the program does not answer");
}

// The answer waits in the socket if the program has yet to ask.
static void serve_owner(Service *service, int signals) {
    g_autoptr(GError) failure = NULL;
    Served served = service_run(service, signals, &failure);
    recorder_finish(service->recorder, failure ? NULL : &failure);
    session_unlisten(service->listener);
    g_autofree char *words = explain_end(service->recorder, "the program", served, failure);
    channel_send(served == SERVED_OFF ? service->off : service->owner->connection,
                 (Head){served == SERVED_OFF && !failure ? ANSWER_DONE : ANSWER_FAILED}, words);
}

// It takes no claim, so any number of programs can record themselves beside the user's own `on`.
static int be_recorder_of_program(const Invocation *invocation, GError **error) {
    Owner owner = {session_peer(STDIN_FILENO), dup(STDIN_FILENO)};
    if (chosen_pid || cgroup || wants_all)
        return fail(error, "a program traces only itself: leave out --pid, --cgroup and --all");
    if (!owner.pid)
        return fail(error, "--library is for libptrac, which starts the recorder by itself");
    if ((owner.pidfd = pidfd_open(owner.pid, 0)) < 0)
        return fail_errno(error, "cannot watch process %d", owner.pid);
    g_autofree char *command = proc_command(owner.pid);
    g_autoptr(Recorder) recorder =
        recording_begin(invocation, ATTACH_RUNNING, NULL, command ? command : "", error);
    int signals = take_signals(endings);
    if (!recorder || !greet(&owner, recorder, error) ||
        !recorder_attach(recorder, owner.pid, -1, ATTACH_RUNNING, error) ||
        !recorder_publish(recorder, error))
        return STATUS_FAILED;
    Service service = {recorder, session_listen(NULL), .off = -1, .owner = &owner};
    leave_terminal();
    channel_send(owner.connection, (Head){ANSWER_DONE}, "");
    serve_owner(&service, signals);
    return STATUS_OK;
}

static int run(const Invocation *invocation, GError **error) {
    Subject subject;
    int ready[2], status = 0;
    close_range(STDERR_FILENO + 1, ~0U, 0);
    shield_own_files();
    signal(SIGPIPE, SIG_IGN);
    if (for_library)
        return be_recorder_of_program(invocation, error);
    if (!choose_subject(&subject, error))
        return STATUS_FAILED;
    pid_t recorder = pipe2(ready, O_CLOEXEC) ? -1 : fork();
    if (recorder < 0)
        return fail_errno(error, "cannot start the recorder");
    close(ready[recorder ? 1 : 0]);
    if (!recorder)
        return be_recorder(invocation, &subject, ready[1], error);
    if (read(ready[0], &(char){0}, 1) == 1)
        return STATUS_OK;
    if (waitpid(recorder, &status, 0) > 0 && WIFSIGNALED(status))
        fail(error, "the recorder died as it started: %s", g_strsignal(WTERMSIG(status)));
    return STATUS_FAILED;
}

static const Command on_command = {
    .name = "on",
    .group = GROUP_RECORD,
    .summary = "Record what the calling shell starts, until 'ptrace off'",
    .details =
        "The recorder runs in the background, one for each user. The trace can be read while "
        "it runs.",
    .options = {options, level_options, recording_options},
    .run = run,
};
REGISTER(commands, on_command);
