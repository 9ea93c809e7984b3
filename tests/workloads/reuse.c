// Touches pages in a known order, for levels `touches` and `references`.
//
//   reuse some FILE [HOW...]        reads pages 0, 1, 2 and 40 of the mapped file
//   reuse loop FILE PAGES PASSES [HOW...]   reads its first pages again and again; "-" is anonymous
//   reuse phases MIB...             makes the first size resident, then loops over each of the rest
//   reuse replay PAGES              writes to anonymous page N for each line N on stdin
//   reuse serve FILE [HOW...]       reads page N for each line N on stdin, and answers "ok", or why
//                                   a shared mapping cannot be made writable
//
// HOW: `shared`, `writable` and `populate` are ways to map it; `moved` calls mremap; `closed`
// closes the file; `busy` first makes many system calls; `child` and `thread` say who reads; with
// `delayed` another thread is inside clone for a moment, and with `stuck` to the end.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, MIB = 1 << 20, BUSY_CALLS = 5000 };

static char **words;
static volatile char *memory;
static long pages, passes;

static bool asked(const char *how) {
    for (char **word = words; *word; word++)
        if (!strcmp(*word, how))
            return true;
    return false;
}

static void *must_map(size_t size, int protection, int flags, int fd) {
    void *mapped = mmap(NULL, size, protection, flags, fd, 0);
    if (mapped == MAP_FAILED)
        err(1, "mmap");
    return mapped;
}

static void map_untouched(size_t size) {
    memory = must_map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
}

static void map_anonymous(size_t size) {
    map_untouched(size);
    for (size_t at = 0; at < size; at += PAGE)
        memory[at] = 1;
}

static void map_file(const char *path) {
    int fd = open(path, O_RDONLY);
    size_t size = lseek(fd, 0, SEEK_END);
    for (int i = 0; asked("busy") && i < BUSY_CALLS; i++)
        syscall(SYS_getppid);
    memory = must_map(
        size, PROT_READ | (asked("writable") ? PROT_WRITE : 0),
        (asked("shared") ? MAP_SHARED : MAP_PRIVATE) | (asked("populate") ? MAP_POPULATE : 0), fd);
    if (asked("closed"))
        close(fd);
    if (asked("moved"))
        memory = mremap((void *)memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                        must_map(size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
}

static __attribute__((noinline)) void *read_some(void *unused) {
    (void)memory[0], (void)memory[PAGE], (void)memory[2 * PAGE], (void)memory[40 * PAGE];
    return unused;
}

static __attribute__((noinline)) void *loop(void *unused) {
    for (long pass = 0; pass < passes; pass++)
        for (long page = 0; page < pages; page++)
            (void)memory[page * PAGE];
    return unused;
}

static volatile bool is_lingering;

static int linger(void *microseconds) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    is_lingering = true;
    return usleep((size_t)microseconds);
}

static void *stay_in_clone(void *microseconds) {
    static char stack[16 * PAGE];
    clone(linger, stack + sizeof stack, CLONE_VM | CLONE_VFORK, microseconds);
    return NULL;
}

static void have_read(void *(*reader)(void *)) {
    pthread_t thread;
    size_t delay = asked("stuck") ? 30000000 : asked("delayed") ? 50000 : 0;
    if (delay && !pthread_create(&thread, NULL, stay_in_clone, (void *)delay))
        while (!is_lingering)
            continue;
    if (asked("thread") && !pthread_create(&thread, NULL, reader, NULL))
        pthread_join(thread, NULL);
    else if (asked("child") && fork())
        wait(NULL);
    else
        reader(NULL);
}

// Each phase lasts for many intervals of CPU time, and begins with a mark.
static void run_phases(char **sizes) {
    map_anonymous(strtol(*sizes++, NULL, 10) * MIB);
    for (passes = 1; *sizes; sizes++) {
        char *mark[] = {(char[]){"ptrace"}, (char[]){"mark"}, *sizes, NULL};
        pid_t child;
        if (posix_spawnp(&child, *mark, NULL, NULL, mark, environ) || wait(NULL) != child)
            errx(1, "cannot run ptrace mark");
        pages = strtol(*sizes, NULL, 10) * MIB / PAGE;
        clock_t start = clock();
        for (int pass = 0; pass < 2 || clock() - start < CLOCKS_PER_SEC / 10; pass++)
            loop(NULL);
    }
}

static __attribute__((noinline)) void replay(void) {
    for (char line[32]; fgets(line, sizeof line, stdin);)
        memory[strtol(line, NULL, 10) * PAGE] = 1;
}

static void serve(void) {
    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        (void)memory[strtol(line, NULL, 10) * PAGE];
        bool is_refused = asked("shared") && mprotect((void *)memory, PAGE, PROT_READ | PROT_WRITE);
        puts(is_refused ? strerror(errno) : "ok");
        fflush(stdout);
    }
}

int main(int count, char **arguments) {
    words = arguments;
    if (count > 2 && !strcmp(arguments[1], "some")) {
        map_file(arguments[2]);
        have_read(read_some);
    } else if (count > 4 && !strcmp(arguments[1], "loop")) {
        pages = strtol(arguments[3], NULL, 10);
        passes = strtol(arguments[4], NULL, 10);
        if (strcmp(arguments[2], "-") != 0)
            map_file(arguments[2]);
        else
            map_anonymous(pages * PAGE);
        have_read(loop);
    } else if (count > 2 && !strcmp(arguments[1], "phases")) {
        run_phases(arguments + 2);
    } else if (count > 2 && !strcmp(arguments[1], "replay")) {
        map_untouched(strtol(arguments[2], NULL, 10) * PAGE);
        replay();
    } else if (count > 2 && !strcmp(arguments[1], "serve")) {
        map_file(arguments[2]);
        serve();
    } else {
        errx(2, "see the top of reuse.c for the usage");
    }
    return 0;
}
