// Usage: unaware [crash|spin|COMMAND...]. Knows nothing of ptrace, and prints what a recording
// might have changed: its signals, timers and children.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void touch_pages(void) {
    enum { SIZE = 500 * 4096 };
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, SIZE, MADV_NOHUGEPAGE);
    for (int at = 0; at < SIZE; at += 4096)
        ((volatile char *)pages)[at] = 1;
}

static __attribute__((noinline)) void spin(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
}

static void print_state(void) {
    printf("errno %d;", errno);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (!sigaction(signal, NULL, &action) &&
            (action.sa_handler != SIG_DFL || sigismember(&blocked, signal)))
            printf(" signal %d;", signal);
    }
    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++) {
        struct itimerval timer;
        getitimer(which, &timer);
        printf(" timer %d;", timer.it_value.tv_sec || timer.it_value.tv_usec);
    }
    printf(" wait %d\n", (int)waitpid(-1, NULL, WNOHANG));
    (void)fflush(stdout);
}

int main(int argc, char **argv) {
    print_state();
    touch_pages();
    if (argc > 1 && !strcmp(argv[1], "crash"))
        (void)raise(SIGSEGV);
    else if (argc > 1 && !strcmp(argv[1], "spin"))
        spin();
    else if (argc > 1 && !fork())
        execvp(argv[1], argv + 1);
    wait(NULL);
    return 7;
}
