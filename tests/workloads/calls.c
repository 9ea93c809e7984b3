// Usage: calls MODE [N]. Built with -finstrument-functions; each mode makes known calls.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT static __attribute__((noinline, used))
#define UNSEEN __attribute__((no_instrument_function))

static volatile long sink;
static long amount;

KEPT void leaf(void) {
    sink++;
}

KEPT long fib(long n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

KEPT void recursion(void) {
    printf("%ld\n", fib(amount));
}

KEPT void descend(long depth) {
    if (depth)
        descend(depth - 1);
    sink++;
}

KEPT void deep(void) {
    descend(amount);
}

KEPT void *worker(void *count) {
    for (long i = 0; i < *(long *)count; i++)
        leaf();
    return NULL;
}

KEPT void threads(void) {
    pthread_t all[4];
    long counts[4];
    for (int i = 0; i < 4; i++) {
        counts[i] = amount * (i + 1);
        pthread_create(&all[i], NULL, worker, &counts[i]);
    }
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

KEPT void brief_threads(void) {
    for (long i = 0, one = 1; i < amount; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, &one);
        pthread_join(thread, NULL);
    }
}

static jmp_buf target;

KEPT void jumper(int depth) {
    if (depth == 3)
        longjmp(target, 1);
    if (depth < 3)
        jumper(depth + 1);
}

// Its frame is larger than those of the calls that were left, so its stack pointer lies below
// theirs.
KEPT void after_jump(void) {
    volatile char large[2000];
    large[sink % 2000] = 1;
    sink += large[sink % 2000];
}

KEPT void jump(void) {
    for (volatile long i = 0; i < amount; i++) {
        if (!setjmp(target))
            jumper(1);
        after_jump();
    }
}

KEPT void quitter(void) {
    if (amount)
        (void)raise((int)amount);
    exit(3);
}

KEPT void quit(void) {
    leaf();
    quitter();
}

KEPT void sleeper(void) {
    usleep(100000);
}

KEPT void spinner(void) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        // A user gets no samples inside the clock's system call.
        for (volatile int turn = 0; turn < 10000; turn++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 50000000);
}

KEPT void rest(void) {
    sleeper();
    spinner();
}

UNSEEN static char *fresh_pages(size_t count) {
    char *pages =
        mmap(NULL, count * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * 4096, MADV_NOHUGEPAGE);
    return pages;
}

KEPT void toucher(volatile char *page) {
    *page = 1;
}

static inline __attribute__((always_inline)) void inlined_toucher(volatile char *page) {
    *page = 1;
}

KEPT void filler(char *pages, size_t size) {
    memset(pages, 1, size);
}

// Each call takes one fault, and its neighbours none.
KEPT void faults(void) {
    char *pages = fresh_pages(3 * amount);
    for (long i = 0; i < amount; i++) {
        toucher(pages + i * 4096);
        leaf();
        inlined_toucher(pages + (amount + i) * 4096);
        leaf();
    }
    filler(pages + 2 * amount * 4096, amount * 4096);
}

static volatile sig_atomic_t handled;

KEPT void handler(int signal) {
    handled += signal != 0;
}

// Most of these signals come in the middle of a hook, on a stack that lies above the thread's.
KEPT void *interrupted(void *other_stack) {
    sigset_t none;
    sigemptyset(&none);
    sigaltstack(&(stack_t){other_stack, 0, 1 << 16}, NULL);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (long i = 0; i < amount; i++)
        leaf();
    return NULL;
}

KEPT void signals(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, interrupted, fresh_pages(16));
    pthread_join(thread, NULL);
    printf("%d\n", handled);
}

KEPT void in_child(void) {
    worker(&amount);
}

KEPT void forks(void) {
    if (!fork()) {
        in_child();
        execl("/proc/self/exe", "calls", "recursion", "5", NULL);
    }
    worker(&amount);
    wait(NULL);
}

// Makes calls, says so, and makes many more once its input ends.
KEPT void outlive(void) {
    leaf();
    puts("ready");
    (void)fflush(stdout);
    sink += getchar();
    recursion();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"recursion", recursion}, {"deep", deep},      {"threads", threads},
                 {"brief", brief_threads}, {"jump", jump},      {"quit", quit},
                 {"rest", rest},           {"faults", faults},  {"signals", signals},
                 {"forks", forks},         {"outlive", outlive}};
    amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (!strcmp(argv[1], modes[i].name)) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
