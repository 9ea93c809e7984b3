// Usage: first_calls SITUATION [ARGUMENT]. Calls its 1,000 functions step_000 to step_999 for the
// first time in a situation that breakpoints could disturb, and prints what it computed.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

// clang-format off
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define HUNDRED(X, n) TEN(X, n##0) TEN(X, n##1) TEN(X, n##2) TEN(X, n##3) TEN(X, n##4) \
                      TEN(X, n##5) TEN(X, n##6) TEN(X, n##7) TEN(X, n##8) TEN(X, n##9)
#define THOUSAND(X) HUNDRED(X, 0) HUNDRED(X, 1) HUNDRED(X, 2) HUNDRED(X, 3) HUNDRED(X, 4) \
                    HUNDRED(X, 5) HUNDRED(X, 6) HUNDRED(X, 7) HUNDRED(X, 8) HUNDRED(X, 9)
#define DEFINE(n) static unsigned step_##n(unsigned sum) { return sum * 31 + 1##n; }
#define POINTER(n) step_##n,
THOUSAND(DEFINE)
static unsigned (*volatile steps[])(unsigned) = {THOUSAND(POINTER)};
// clang-format on

enum { STEPS = 1000, THREADS = 8 };

static char **arguments;
static useconds_t pause_between_steps;

static unsigned take_steps(int from, int to) {
    unsigned sum = 0;
    for (int i = from; i < to; i++) {
        sum = steps[i](sum);
        if (pause_between_steps)
            usleep(pause_between_steps);
    }
    return sum;
}

static void report(const char *who, int from, int to) {
    printf("%s %u\n", who, take_steps(from, to));
}

static void reap(pid_t child) {
    int status = -1;
    waitpid(child, &status, WUNTRACED);
    printf("status %#x\n", status);
}

static void mask_trap(int how) {
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    pthread_sigmask(how, &trap, NULL);
}

static int is_trap_blocked(void) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGTRAP);
}

static void *work(void *sum) {
    *(unsigned *)sum = take_steps(0, STEPS) + is_trap_blocked();
    return NULL;
}

static void threads(void) {
    pthread_t workers[THREADS];
    unsigned sums[THREADS];
    for (int i = 0; i < THREADS; i++) {
        mask_trap(i % 2 ? SIG_BLOCK : SIG_UNBLOCK);
        pthread_create(&workers[i], NULL, work, &sums[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i], NULL);
        printf("thread %u\n", sums[i]);
    }
}

static void last_quarter(void) {
    report("last quarter", 750, STEPS);
}

static void forks(void) {
    pid_t child = fork();
    if (!child) {
        report("child", 0, 500);
        _exit(3);
    }
    reap(child);
    report("parent", 250, 750);
    posix_spawn(&child, *arguments, NULL, NULL,
                (char *[]){*arguments, (char *)"last-quarter", NULL}, environ);
    reap(child);
}

static void *execute(void *unused) {
    report("thread", 0, 750);
    execl(*arguments, *arguments, "last-quarter", NULL);
    return unused;
}

static void exec_in_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, execute, NULL);
    pthread_exit(NULL);
}

static volatile unsigned handled;

static void on_trap(int signal) {
    handled += take_steps(0, 200) % 100 + signal + is_trap_blocked();
}

static void own_traps(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_trap}, NULL);
    raise(SIGTRAP);
    __asm__ volatile("int3");
    printf("handled %u\n", handled);
    mask_trap(SIG_BLOCK);
    report("blocked", 200, 400);
    raise(SIGTRAP);
    report("pending", 400, 600);
    printf("handled %u\n", handled);
    mask_trap(SIG_UNBLOCK);
    printf("handled %u\n", handled);
    signal(SIGTRAP, SIG_IGN);
    report("ignored", 600, STEPS);
    raise(SIGTRAP);
}

static void stops(void) {
    pid_t child = fork();
    if (!child) {
        raise(SIGSTOP);
        report("continued", 0, STEPS);
        _exit(0);
    }
    reap(child);
    usleep(50000);
    puts("continuing");
    kill(child, SIGCONT);
    reap(child);
}

// The child's end is a signal that an untraced parent sleeps through.
static void sleeps(void) {
    if (!fork()) {
        usleep(20000);
        report("child", 0, STEPS);
        _exit(0);
    }
    int events = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 300);
    wait(NULL);
    printf("events %d\n", events);
}

static void debugs(void) {
    pid_t child = fork();
    if (!child) {
        printf("traceme %ld\n", ptrace(PTRACE_TRACEME, 0, NULL, NULL));
        report("debugged", 0, STEPS);
        _exit(0);
    }
    reap(child);
    if (!(child = fork()))
        for (;;)
            pause();
    printf("seize %ld\n", ptrace(PTRACE_SEIZE, child, NULL, NULL));
    kill(child, SIGKILL);
    reap(child);
}

static void closes(void) {
    prctl(PR_SET_DUMPABLE, 0);
    forks();
}

// The threads are still finding new functions long after "started". It ends once a file "end"
// exists.
static void slowly(void) {
    puts("started");
    pause_between_steps = 200;
    threads();
    while (access("end", F_OK))
        usleep(1000);
}

static void outlives(void) {
    if (!fork()) {
        slowly();
        puts("done");
    }
}

static void loads(void) {
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(arguments[2], RTLD_NOW);
        int (*function)(void) = (int (*)(void))dlsym(library, round ? "first" : "third");
        printf("library %d\n", function());
        dlclose(library);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } situations[] = {
        {"threads", threads},   {"forks", forks},         {"last-quarter", last_quarter},
        {"stops", stops},       {"own-traps", own_traps}, {"exec-in-thread", exec_in_thread},
        {"debugs", debugs},     {"closes", closes},       {"slowly", slowly},
        {"outlives", outlives}, {"loads", loads},         {"sleeps", sleeps},
    };
    arguments = argv;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; argc > 1 && i < sizeof situations / sizeof *situations; i++) {
        if (!strcmp(argv[1], situations[i].name)) {
            situations[i].run();
            return 0;
        }
    }
    return 2;
}
