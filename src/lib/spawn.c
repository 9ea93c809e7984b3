// A child that is cloned without an exit signal sends no SIGCHLD, and wait() does not see it. But
// exec undoes that, so such a child only stands in as the recorder's parent. It shares our memory,
// because a fork would make every page that the program writes afterwards fault again.
//
// The parent usually exits at once, and init adopts the recorder. If the program is init, as in a
// container, or a subreaper, the orphan would come back to it; the parent then stays to the end.
#include "src/lib/spawn.h"

#include "src/lib/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef INSTALLED_RECORDER
#define INSTALLED_RECORDER "/usr/local/bin/ptrace"
#endif

enum { STACK_SIZE = 256 << 10 };

// glibc's other name for clone(), which ThreadSanitizer would take for a fork.
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

typedef struct {
    const char **argv, **environment;
    const char *program;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    bool parent_stays;
    int failure;   // an errno
    sem_t is_done; // posted once the parent has no more use for the plan, or for libc
} Plan;

static size_t count_words(const char *const *words) {
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static const char **make_argv(const char *trace, const char *const *options) {
    const char *first[] = {"ptrace", "on", "--library", "--output", trace};
    size_t given = count_words(options), fixed = trace ? 5 : 3;
    const char **argv = calloc(fixed + given + 1, sizeof *argv);
    for (size_t i = 0; argv && i < fixed + given; i++)
        argv[i] = i < fixed ? first[i] : options[i - fixed];
    return argv;
}

// What is preloaded into the program is not meant for the recorder. A set-uid program's
// environment is its caller's, and is not passed on at all.
static const char **make_environment(void) {
    size_t count = getauxval(AT_SECURE) ? 0 : count_words((const char *const *)environ);
    const char **environment = calloc(count + 1, sizeof *environment);
    for (size_t i = 0, kept = 0; environment && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            environment[kept++] = environ[i];
    return environment;
}

static bool orphans_come_back(void) {
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

static void make_plan(Plan *plan, const char *trace, const char *const *options, int socket,
                      int messages) {
    *plan = (Plan){make_argv(trace, options), make_environment(), secure_getenv("PTRAC_RECORDER"),
                   .parent_stays = orphans_come_back()};
    sem_init(&plan->is_done, 0, 0);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&plan->attributes);
    posix_spawnattr_setsigmask(&plan->attributes, &none);
    posix_spawnattr_setsigdefault(&plan->attributes, &all);
    posix_spawnattr_setflags(&plan->attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&plan->files);
    if (!plan->argv || !plan->environment ||
        posix_spawn_file_actions_adddup2(&plan->files, socket, STDIN_FILENO) ||
        posix_spawn_file_actions_adddup2(&plan->files, messages, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&plan->files, messages, STDERR_FILENO))
        plan->failure = ENOMEM;
}

static void clear_plan(Plan *plan) {
    posix_spawn_file_actions_destroy(&plan->files);
    posix_spawnattr_destroy(&plan->attributes);
    free(plan->argv);
    free(plan->environment);
}

static int spawn(const Plan *plan, const char *program) {
    return posix_spawnp(NULL, program, &plan->files, &plan->attributes, (char *const *)plan->argv,
                        (char *const *)plan->environment);
}

// Runs beside the program on one of its threads' local storage, so no call here may set errno:
// hence the look at our children before each wait.
static _Noreturn void outlast_children(void) {
    syscall(SYS_close_range, 0, ~0U, 0);
    long children = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/children", O_RDONLY);
    for (char digit; syscall(SYS_pread64, children, &digit, 1, 0) > 0;)
        syscall(SYS_wait4, -1, NULL, 0, NULL);
    for (;;)
        syscall(SYS_exit, 0);
}

static int be_parent(void *argument) {
    Plan *plan = argument;
    bool stays = plan->parent_stays;
    if (stays) {
        prctl(PR_SET_NAME, "ptrac-parent");
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        signal(SIGCHLD, SIG_DFL);
    }
    int failure = ENOENT;
    if (!getauxval(AT_SECURE))
        failure = spawn(plan, plan->program ? plan->program : "ptrace");
    if (failure && !plan->program)
        failure = spawn(plan, INSTALLED_RECORDER);
    plan->failure = failure;
    sem_post(&plan->is_done);
    if (stays)
        outlast_children();
    return 0;
}

static void start_parent(Spawned *spawned, Plan *plan) {
    void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    spawned->stack = stack == MAP_FAILED ? NULL : stack;
    int flags = CLONE_VM | (plan->parent_stays ? 0 : CLONE_VFORK);
    pid_t parent =
        spawned->stack ? __clone(be_parent, (char *)stack + STACK_SIZE, flags, plan) : -1;
    if (parent < 0)
        plan->failure = errno;
    else
        spawned->parent = parent;
}

void spawn_reap(Spawned *spawned) {
    if (spawned->parent)
        TEMP_FAILURE_RETRY(waitpid(spawned->parent, NULL, __WCLONE));
    if (spawned->stack)
        munmap(spawned->stack, STACK_SIZE);
    spawned->parent = 0;
    spawned->stack = NULL;
}

int spawn_explain(const Spawned *spawned) {
    static const char prefix[] = "ptrace: ";
    char text[MAX_ERROR] = "";
    if (pread(spawned->messages, text, sizeof text - 1, 0) <= 0)
        return refuse("the recorder ended as it started");
    text[strcspn(text, "\n")] = 0;
    return refuse("%s", text + (strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix)));
}

// A program that has closed its standard streams must not find ours in their place.
static int above_standard_streams(int fd) {
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

// The program's handlers must not run in the parent, which shares its memory.
static int start(Spawned *spawned, Plan *plan, int their_socket, Head *greeting) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (!plan->failure)
        start_parent(spawned, plan);
    close(their_socket);
    bool is_greeted = channel_receive(spawned->socket, greeting, &(char){0}, 1, FOREVER);
    if (!is_greeted || !plan->parent_stays)
        spawn_reap(spawned);
    else
        TEMP_FAILURE_RETRY(sem_wait(&plan->is_done));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_greeted)
        return 0;
    if (!(errno = plan->failure))
        return spawn_explain(spawned);
    return refuse(
        "cannot run the recorder, %s: %m; put ptrace in PATH, or name it in PTRAC_RECORDER",
        plan->program ? plan->program : "ptrace");
}

int spawn_recorder(Spawned *spawned, const char *trace, const char *const *options,
                   Head *greeting) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
        return refuse("cannot start the recorder: %m");
    *spawned = (Spawned){above_standard_streams(sockets[0]),
                         above_standard_streams(memfd_create("ptrac", MFD_CLOEXEC))};
    int result;
    if (spawned->socket < 0 || spawned->messages < 0) {
        result = refuse("cannot start the recorder: %m");
        close(sockets[1]);
    } else {
        Plan plan;
        make_plan(&plan, trace, options, sockets[1], spawned->messages);
        result = start(spawned, &plan, sockets[1], greeting);
        clear_plan(&plan);
    }
    if (result) {
        close(spawned->socket);
        close(spawned->messages);
    }
    return result;
}
