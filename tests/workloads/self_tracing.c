// Uses libptrac as its arguments say, one step after another, and prints what each call returns.
// A step is NAME or NAME=VALUE; see the table at the end.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <ptrac/ptrac.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ARENA_PAGES = 4096, MAX_OPTIONS = 8 };

static const char *options[MAX_OPTIONS + 1];
static char *next_page;
static size_t page_size;
static volatile sig_atomic_t child_signals;

static void report(const char *call, int result) {
    if (errno != EDOM)
        printf("%s changed errno\n", call);
    if (result < 0)
        printf("%s failed: %s\n", call, ptrac_error());
    else
        printf("%s %d\n", call, result);
    fflush(stdout);
}

static size_t pages(const char *count) {
    return strtoul(count, NULL, 10) * page_size;
}

static void on(const char *path) {
    report("on", ptrac_on(path, options));
}

static void off(const char *unused) {
    (void)unused;
    report("off", ptrac_off());
}

static void option(const char *word) {
    static size_t count;
    options[count++ % MAX_OPTIONS] = word;
}

static void mark(const char *name) {
    report("mark", ptrac_mark(name));
}

// Names the next 100 pages that `touch` will use.
static void name(const char *text) {
    report("name", ptrac_name_region(next_page, 100 * page_size, text));
}

static void name_too_much(const char *text) {
    report("name", ptrac_name_region(next_page, -1, text));
}

static __attribute__((noinline)) void touch(const char *count) {
    for (char *end = next_page + pages(count); next_page < end; next_page += page_size)
        *(volatile char *)next_page = 1;
}

static void protect(const char *count) {
    mprotect(next_page, pages(count), PROT_NONE);
    mprotect(next_page, pages(count), PROT_READ | PROT_WRITE);
}

static void map_again(const char *count) {
    munmap(next_page, pages(count));
    if (mmap(next_page, pages(count), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        abort();
}

static void read_file(const char *path) {
    int fd = open(path, O_RDONLY);
    off_t size = lseek(fd, 0, SEEK_END);
    volatile char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    for (off_t at = 0; at < size; at += (off_t)page_size)
        (void)bytes[at];
}

// The child takes the remaining steps.
static void go_on_in_child(const char *unused) {
    (void)unused;
    if (fork() == 0)
        return;
    wait(NULL);
    exit(0);
}

static void *mark_often(void *unused) {
    for (int i = 0; i < 10; i++)
        if (ptrac_mark("from a thread") != 1)
            abort();
    return unused;
}

static void mark_in_threads(const char *unused) {
    (void)unused;
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, mark_often, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void count_signal(int number) {
    child_signals += number == SIGCHLD;
}

static void start_timer(const char *unused) {
    (void)unused;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

static void become_subreaper(const char *unused) {
    (void)unused;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

// With a value, also looks for the kind of child that wait() does not see.
static void show_children(const char *all) {
    int has_child = waitpid(-1, NULL, WNOHANG | (all ? __WALL : 0)) >= 0;
    printf("children %d signals %d\n", has_child, child_signals);
}

static void replace_descriptors(const char *path) {
    close_range(STDERR_FILENO + 1, ~0U, 0);
    for (int i = 0; i < 8; i++)
        open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static void become_user(const char *uid) {
    if (setuid(strtoul(uid, NULL, 10)))
        abort();
}

static void wait_for_file(const char *path) {
    while (access(path, F_OK))
        usleep(10000);
}

static void crash(const char *unused) {
    (void)unused;
    raise(SIGKILL);
}

static const struct {
    const char *name;
    void (*take)(const char *value);
} steps[] = {
    {"on", on},
    {"off", off},
    {"option", option},
    {"mark", mark},
    {"name", name},
    {"name-too-much", name_too_much},
    {"touch", touch},
    {"protect", protect},
    {"map-again", map_again},
    {"read", read_file},
    {"fork", go_on_in_child},
    {"threads", mark_in_threads},
    {"timer", start_timer},
    {"subreaper", become_subreaper},
    {"children", show_children},
    {"replace-descriptors", replace_descriptors},
    {"setuid", become_user},
    {"await", wait_for_file},
    {"crash", crash},
};

int main(int argc, char **argv) {
    page_size = getpagesize();
    next_page = mmap(NULL, ARENA_PAGES * page_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
              NULL);
    for (int i = 1; i < argc; i++) {
        size_t length = strcspn(argv[i], "="), step = 0;
        while (strlen(steps[step].name) != length ||
               strncmp(steps[step].name, argv[i], length) != 0)
            if (++step == sizeof steps / sizeof *steps)
                return 2;
        errno = EDOM;
        steps[step].take(argv[i][length] ? argv[i] + length + 1 : NULL);
    }
    return 0;
}
