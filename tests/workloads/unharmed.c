// Usage: unharmed CHECK [busy] [COMMAND...]
// Each check does something that a careless tracer would change, and prints what it saw. With
// `busy` it first makes so many system calls that the supervisor no longer stops at each.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 256, BUSY_CALLS = 5000, RW = PROT_READ | PROT_WRITE };

static char **command;
static volatile int handled;

static char *fresh_pages(int protection) {
    return mmap(NULL, PAGES * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void unprotect(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    handled++;
    mprotect((void *)((size_t)info->si_addr / PAGE * PAGE), PAGE, RW);
}

static void own_handler(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO},
              NULL);
    unsigned char *buffer = (unsigned char *)fresh_pages(RW);
    volatile char *guarded = fresh_pages(PROT_NONE);
    int fd = open("/bin/sh", O_RDONLY);
    ssize_t size = read(fd, buffer, PAGES * PAGE);
    unsigned sum = 0;
    for (ssize_t i = 0; i < size; i++)
        sum = sum * 31 + buffer[i];
    int refused = pread(fd, (void *)guarded, 1, 0) < 0 ? errno : 0;
    for (int page = 0; page < PAGES; page++)
        guarded[page * PAGE] = 1;
    printf("read %zd, sum %u, errno %d, handled %d\n", size, sum, refused, handled);
    exit(3);
}

// Sends signals that we ignore, until it is killed.
static pid_t start_pest(void) {
    signal(SIGUSR1, SIG_IGN);
    pid_t parent = getpid(), pest = fork();
    if (pest)
        return pest;
    for (int i = 0; !kill(parent, (int[]){SIGWINCH, SIGUSR1, SIGCHLD, SIGCONT}[i % 4]); i++)
        usleep(5000);
    _exit(0);
}

static void wait_with_timeouts(void) {
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    printf("epoll_wait %d\n", epoll_wait(epoll_create1(0), &event, 1, 100));
    sigtimedwait(&none, NULL, &(struct timespec){0, 50000000});
    printf("sigtimedwait %s\n", strerror(errno));
}

static void write_slowly_read(void) {
    int ends[2];
    char *bytes = fresh_pages(RW);
    for (int i = 0; i < PAGES * PAGE; i++)
        bytes[i] = (char)(i % 251);
    if (pipe(ends))
        err(1, "pipe");
    pid_t reader = fork();
    if (!reader) {
        char piece[16 * PAGE];
        long total = 0;
        close(ends[1]);
        for (ssize_t size; (size = read(ends[0], piece, sizeof piece)) > 0; usleep(3000))
            for (ssize_t i = 0; i < size; i++)
                if (piece[i] != bytes[total++ % (PAGES * PAGE)])
                    _exit(1);
        _exit(total != 2 * PAGES * PAGE);
    }
    struct iovec halves[] = {{bytes, 100001}, {bytes + 100001, PAGES * PAGE - 100001}};
    printf("write %zd\n", write(ends[1], bytes, PAGES * PAGE));
    printf("writev %zd\n", writev(ends[1], halves, 2));
    int status;
    close(ends[1]);
    waitpid(reader, &status, 0);
    printf("reader %d\n", status);
}

static void ignored_signals(void) {
    pid_t pest = start_pest();
    wait_with_timeouts();
    write_slowly_read();
    kill(pest, SIGKILL);
}

static void count(int signal) {
    (void)signal;
    handled++;
}

static void handled_signal(void) {
    struct epoll_event event;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    epoll_wait(epoll_create1(0), &event, 1, -1);
    printf("epoll_wait %s\n", strerror(errno));
}

// Each thread is blocked in a call that attaching would cut short.
static void *wait_for_input(void *unused) {
    struct epoll_event event = {EPOLLIN};
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    fprintf(stderr, "epoll_wait %d\n", epoll_wait(poller, &event, 1, -1));
    return unused;
}

static void blocked(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_input, NULL);
    ssize_t written = write(STDOUT_FILENO, fresh_pages(RW), PAGES * PAGE);
    pthread_join(thread, NULL);
    fprintf(stderr, "write %zd\n", written);
}

static void job_control(void) {
    volatile long *progress = mmap(NULL, PAGE, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (!child) {
        for (setpgid(0, 0);; ++*progress) {
            munmap(fresh_pages(RW), PAGES * PAGE);
            syscall(SYS_getppid);
        }
    }
    for (int round = 0, status; round < 20; round++) {
        for (long before = *progress; *progress < before + 50;)
            usleep(500);
        kill(child, round % 2 ? SIGSTOP : SIGTSTP);
        waitpid(child, &status, WUNTRACED);
        long before = *progress;
        usleep(2000);
        printf("stopped by %d, ran on %ld, ", WSTOPSIG(status), *progress - before);
        kill(child, SIGCONT);
        waitpid(child, &status, WCONTINUED);
        printf("continued %d\n", WIFCONTINUED(status));
    }
    kill(child, SIGKILL);
}

static void filter_userfaultfd(unsigned action) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}))
        err(1, "seccomp");
}

static void execute(void) {
    execvp(command[0], command);
    err(127, "%s", command[0]);
}

static void sandbox(void) {
    filter_userfaultfd(SECCOMP_RET_KILL_PROCESS);
    execute();
}

static void forbid(void) {
    filter_userfaultfd(SECCOMP_RET_ERRNO | strtol(*command++, NULL, 10));
    execute();
}

static void *execute_in_thread(void *unused) {
    execute();
    return unused;
}

static void thread_exec(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, execute_in_thread, NULL);
    pause();
}

static void identity(void) {
    printf("euid %d, fd %d\n", geteuid(), dup(STDERR_FILENO));
}

// A restartable sequence that only an abort can leave. The timer's signal is sure to abort it,
// unless the kernel has been made to forget the sequence.
static void restartable(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 30000}, {0, 30000}}, NULL);
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        __asm__ volatile(".pushsection .data\n .balign 32\n"
                         "1: .long 0, 0\n .quad 2f, 3f - 2f, 4f\n"
                         ".popsection\n"
                         "lea 1b(%%rip), %%rax\n mov %%rax, %0\n"
                         "2: jmp 2b\n"
                         "3: .long %c1\n"
                         "4:\n"
                         : "=m"(area->rseq_cs)
                         : "i"(RSEQ_SIG)
                         : "rax", "memory");
    puts("aborted");
}

static void keep_faulting(void) {
    static volatile char *pages;
    pages = pages ? pages : fresh_pages(RW);
    for (int i = 0; i < 3 * PAGES; i++)
        pages[i % PAGES * PAGE]++;
}

static void *print_cpu_count(void *who) {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    printf("%s has %d\n", (const char *)who, CPU_COUNT(&allowed));
    fflush(stdout);
    return NULL;
}

// Each way to learn of its CPUs comes straight after a run of faults.
static void cpus(void) {
    char status[PAGE] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    keep_faulting();
    if (read(fd, status, sizeof status - 1) < 0)
        err(1, "status");
    puts(strtok(strstr(status, "Cpus_allowed_list"), "\n"));
    keep_faulting();
    print_cpu_count((char[]){"it"});
    keep_faulting();
    if (!fork())
        _exit(print_cpu_count((char[]){"a child"}) != NULL);
    wait(NULL);
    keep_faulting();
    pthread_t thread;
    pthread_create(&thread, NULL, print_cpu_count, (char[]){"a thread"});
    pthread_join(thread, NULL);
    keep_faulting();
    execute();
}

static const struct {
    const char *name;
    void (*run)(void);
} checks[] = {
    {"own-handler", own_handler},
    {"ignored-signals", ignored_signals},
    {"handled-signal", handled_signal},
    {"blocked", blocked},
    {"job-control", job_control},
    {"execute", execute},
    {"sandbox", sandbox},
    {"forbid", forbid},
    {"thread-exec", thread_exec},
    {"identity", identity},
    {"restartable", restartable},
    {"cpus", cpus},
};

int main(int word_count, char **words) {
    for (size_t i = 0; word_count > 1 && i < sizeof checks / sizeof *checks; i++) {
        if (strcmp(words[1], checks[i].name) != 0)
            continue;
        command = words + 2;
        if (*command && !strcmp(*command, "busy")) {
            command++;
            for (int call = 0; call < BUSY_CALLS; call++)
                syscall(SYS_getppid);
        }
        checks[i].run();
        return 0;
    }
    errx(2, "no such check");
}
