// Usage: scenes NAME [ARGUMENT]. Small programs whose faults are known, each in a function of its
// own.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
// The number keeps the compiler from folding these into one.
#define DEFINE_TOUCHER(name, value)                                                                \
    static APART void name(volatile char *memory, size_t pages) {                                  \
        for (size_t page = 0; page < pages; page++)                                                \
            memory[page * PAGE] = (value);                                                         \
    }

enum { PAGE = 4096 };

DEFINE_TOUCHER(touch_first, 1)
DEFINE_TOUCHER(touch_second, 2)
DEFINE_TOUCHER(touch_apart, 3)

static APART void read_pages(const volatile char *memory, size_t pages) {
    for (size_t page = 0; page < pages; page++)
        (void)memory[page * PAGE];
}

static char *fresh(size_t pages, int flags) {
    return mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1,
                0);
}

static char *map_file(int fd, size_t *pages) {
    *pages = lseek(fd, 0, SEEK_END) / PAGE;
    return mmap(NULL, *pages * PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
}

static void let_sweeps_pass(void) {
    usleep(400000);
}

static void spawn(char **argv) {
    pid_t child;
    if (!posix_spawn(&child, argv[0], NULL, NULL, argv, environ))
        waitpid(child, NULL, 0);
}

static void family(char **argv) {
    char shell[] = "/bin/sh", dash_c[] = "-c", script[] = ":", role[] = "child";
    touch_first(fresh(100, 0), 100);
    spawn((char *[]){shell, dash_c, script, NULL});
    spawn((char *[]){argv[0], role, NULL});
    touch_second(fresh(100, 0), 100);
}

static void child(__attribute__((unused)) char **argv) {
    touch_apart(fresh(50, 0), 50);
}

static void populate(__attribute__((unused)) char **argv) {
    touch_first(fresh(4096, MAP_POPULATE), 4096);
}

static void *work(void *unused) {
    char on_stack[20 * PAGE];
    touch_first(fresh(1000, 0), 1000);
    touch_second(on_stack, 20);
    return unused;
}

static void threads(__attribute__((unused)) char **argv) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

static void copy_on_write(__attribute__((unused)) char **argv) {
    char *memory = fresh(64, 0);
    touch_first(memory, 64);
    if (!fork()) {
        touch_second(memory, 64);
        _exit(0);
    }
    wait(NULL);
}

// Anonymous memory moves to where a file was, without a word from the kernel.
static void remap(char **argv) {
    size_t pages;
    char *anonymous = fresh(1, 0), *file = map_file(open(argv[2], O_RDONLY), &pages);
    read_pages(file, pages);
    let_sweeps_pass();
    munmap(file, pages * PAGE);
    touch_first(mremap(anonymous, PAGE, pages * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, file), pages);
    let_sweeps_pass();
}

static void give_back(__attribute__((unused)) char **argv) {
    char *memory = fresh(64, 0);
    touch_first(memory, 64);
    madvise(memory, 64 * PAGE, MADV_DONTNEED);
    touch_second(memory, 64);
}

// Reads the file's first page, has all of it evicted, and reads that page again.
static void evict(char **argv) {
    size_t pages;
    int fd = open(argv[2], O_RDONLY);
    char *file = map_file(fd, &pages);
    read_pages(file, 1);
    let_sweeps_pass();
    madvise(file, pages * PAGE, MADV_DONTNEED);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    let_sweeps_pass();
    read_pages(file, 1);
}

// The parent is the recorder. With "at-the-end", it is still stopped when the storm and we end.
static void stall(char **argv) {
    pid_t recorder = getppid();
    int stays_stopped = !strcmp(argv[2], "at-the-end");
    if (stays_stopped && !fork()) {
        sleep(2);
        kill(recorder, SIGCONT);
        _exit(0);
    }
    char *memory = fresh(1000, 0);
    kill(recorder, SIGSTOP);
    usleep(100000);
    for (int round = 0; round < 150; round++) {
        touch_first(memory, 1000);
        madvise(memory, 1000 * PAGE, MADV_DONTNEED);
    }
    if (!stays_stopped)
        kill(recorder, SIGCONT);
}

static void huge(__attribute__((unused)) char **argv) {
    enum { HUGE_PAGES = 512, HUGE_SIZE = HUGE_PAGES * PAGE };
    char *memory = fresh(5 * HUGE_PAGES, 0);
    memory += -(size_t)memory % HUGE_SIZE;
    prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
    madvise(memory, 4 * HUGE_SIZE, MADV_HUGEPAGE);
    touch_first(memory, 4 * HUGE_PAGES);
    let_sweeps_pass();
}

static void crash(__attribute__((unused)) char **argv) {
    touch_first((char *)PAGE, 1);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(char **argv);
    } scenes[] = {{"family", family},       {"child", child},        {"populate", populate},
                  {"threads", threads},     {"copy", copy_on_write}, {"remap", remap},
                  {"give-back", give_back}, {"evict", evict},        {"stall", stall},
                  {"huge", huge},           {"crash", crash}};
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[1], scenes[i].name))
            return scenes[i].play(argv), 0;
    return 2;
}
