// Usage: torture SEED [STEPS]
// Does to its memory whatever might trip a tracer that takes pages away, and checks every page
// against a model. Prints a digest that depends on the arguments alone. A wrong byte, or a call
// that fails, gives a line that starts with "WRONG" and status 99. Makes its files in the current
// folder.
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, WORDS = PAGE / 8, STRIDE = 73, PAGES = 32, WORKERS = 2, FIRST_SPARE_FD = 20 };
enum { RW = PROT_READ | PROT_WRITE, ANON = MAP_PRIVATE | MAP_ANONYMOUS };

#define MUST(condition) ((condition) ? (void)0 : wrong(#condition, __LINE__))
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef volatile uint64_t Page[WORDS];

// Every STRIDE-th word of a page is its tag times the word's place; tag 0 is a page of zeros.
typedef struct {
    Page *pages;
    unsigned count;
    uint64_t tags[2 * PAGES];
} Area;

// What one thread owns.
typedef struct {
    uint64_t random, digest;
    Area anonymous, copied, movable;
    unsigned index, rounds;
} Actor;

static int file, direct_file;
static Area heap, shared, read_only;
static Page *counters; // each thread has one word in every page
static volatile uint64_t *signal_page;

static void wrong(const char *what, int line) {
    dprintf(STDOUT_FILENO, "WRONG at line %d: %s (errno %d)\n", line, what, errno);
    _exit(99);
}

static unsigned pick(Actor *actor, unsigned limit) {
    actor->random = actor->random * 6364136223846793005 + 1442695040888963407;
    return (actor->random >> 33) % limit;
}

static void put(Area *area, unsigned page, uint64_t tag) {
    for (unsigned word = 0; word < WORDS; word += STRIDE)
        area->pages[page][word] = tag * (word + 1);
    area->tags[page] = tag;
}

static void check(const Area *area) {
    for (unsigned page = 0; page < area->count; page++)
        for (unsigned word = 0; word < WORDS; word += STRIDE)
            MUST(area->pages[page][word] == area->tags[page] * (word + 1));
}

static void scribble(Actor *actor, Area *area) {
    for (unsigned i = 0; i < area->count / 3; i++) {
        unsigned page = pick(actor, area->count);
        actor->digest = actor->digest * 31 + area->pages[page][0];
        put(area, page, 1 + pick(actor, 1 << 30));
    }
}

static uint64_t file_tag(unsigned page) {
    return 1000 + page;
}

static Area map(unsigned count, int protection, int flags, int fd) {
    Area area = {mmap(NULL, count * PAGE, protection, flags, fd, 0), count};
    MUST(area.pages != MAP_FAILED);
    for (unsigned page = 0; fd >= 0 && page < count; page++)
        area.tags[page] = file_tag(page);
    return area;
}

static void unmap(Area *area) {
    check(area);
    MUST(!munmap((void *)area->pages, area->count * PAGE));
}

// Touches enough pages for any small window to fill, so that all others are taken away.
static void churn(void) {
    check(&read_only);
}

static void touch(Actor *actor) {
    scribble(actor, &actor->anonymous);
    scribble(actor, &actor->movable);
    put(&actor->copied, pick(actor, PAGES), 1 + pick(actor, 1 << 30));
    for (unsigned page = 0; page < PAGES; page++)
        counters[page][actor->index]++;
    actor->rounds++;
}

static void check_all(Actor *actor) {
    check(&actor->anonymous);
    check(&actor->copied);
    check(&actor->movable);
    for (unsigned page = 0; page < PAGES; page++)
        MUST(counters[page][actor->index] == actor->rounds);
}

static void reap(pid_t child) {
    int status = 0;
    MUST(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        raise(SIGKILL);
    MUST(!status);
}

static void do_fork(Actor *actor) {
    pid_t child = fork();
    if (!child) {
        touch(actor);
        check_all(actor);
        _exit(0);
    }
    touch(actor);
    reap(child);
}

static void do_vfork(Actor *actor) {
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (!child) {
        check_all(actor); // NOLINT(clang-analyzer-unix.Vfork)
        execl("/proc/self/exe", "torture", NULL);
        _exit(1);
    }
    reap(child);
}

static void do_mremap(Actor *actor) {
    Area *area = &actor->movable;
    unsigned count = 3 + pick(actor, 2 * PAGES - 3);
    void *target = pick(actor, 2) ? (void *)map(count, RW, ANON | MAP_POPULATE, -1).pages : NULL;
    area->pages = mremap((void *)area->pages, area->count * PAGE, count * PAGE,
                         MREMAP_MAYMOVE | (target ? MREMAP_FIXED : 0), target);
    MUST(area->pages != MAP_FAILED);
    for (unsigned page = area->count; page < count; page++)
        area->tags[page] = 0;
    area->count = count;
}

static void do_munmap(Actor *actor) {
    unmap(&actor->movable);
    actor->movable = map(PAGES, RW, ANON, -1);
    unmap(&actor->copied);
    actor->copied = map(PAGES, RW, MAP_PRIVATE, file);
}

// The three pieces must merge, or mremap fails.
static void do_map_fixed(Actor *actor) {
    Area area = map(PAGES, RW, ANON, -1);
    scribble(actor, &area);
    churn();
    int flags = ANON | MAP_FIXED | (pick(actor, 4) ? 0 : MAP_POPULATE);
    MUST(mmap((void *)area.pages[8], 8 * PAGE, RW, flags, -1, 0) != MAP_FAILED);
    memset(area.tags + 8, 0, 8 * sizeof *area.tags);
    scribble(actor, &area);
    churn();
    area.count = 2 * PAGES;
    area.pages = mremap((void *)area.pages, PAGES * PAGE, area.count * PAGE, MREMAP_MAYMOVE);
    MUST(area.pages != MAP_FAILED);
    unmap(&area);
}

static void do_madvise(Actor *actor) {
    unsigned page = pick(actor, PAGES - 1);
    MUST(!madvise((void *)actor->anonymous.pages[page], PAGE, MADV_DONTNEED));
    actor->anonymous.tags[page] = 0;
    MUST(!madvise((void *)actor->copied.pages[page], PAGE, MADV_DONTNEED));
    actor->copied.tags[page] = file_tag(page);
    MUST(!madvise((void *)actor->anonymous.pages[page + 1], PAGE, MADV_FREE));
    churn();
    put(&actor->anonymous, page + 1, 7);
}

// A copied page in a read-only mapping is what the dynamic linker leaves behind.
static void do_mprotect(Actor *actor) {
    Area *area = pick(actor, 2) ? &actor->anonymous : &actor->copied;
    void *start = (void *)area->pages[pick(actor, PAGES / 2)];
    MUST(!mprotect(start, PAGES / 2 * PAGE, pick(actor, 2) ? PROT_READ : PROT_NONE));
    churn();
    MUST(!mprotect(start, PAGES / 2 * PAGE, PROT_READ));
    check(area);
    MUST(!mprotect(start, PAGES / 2 * PAGE, RW));
}

static void do_mlock(Actor *actor) {
    Area *area = pick(actor, 2) ? &actor->anonymous : &actor->copied;
    void *start = (void *)area->pages[pick(actor, PAGES - 4)];
    MUST(!mlock(start, 4 * PAGE));
    churn();
    scribble(actor, area);
    MUST(!munlock(start, 4 * PAGE));
}

static void do_futex(Actor *actor) {
    // The word after a page's first is none of the model's.
    volatile uint64_t *word = &actor->anonymous.pages[pick(actor, PAGES)][1];
    *word = 0;
    churn();
    MUST(!syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 1, 1, word,
                  FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0)));
    churn();
    MUST(syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL) && errno == EAGAIN && *word == 5);
    *word = 0;
    churn();
    MUST(!syscall(SYS_futex, word, FUTEX_LOCK_PI_PRIVATE, 0, NULL));
    churn();
    MUST(!syscall(SYS_futex, word, FUTEX_UNLOCK_PI_PRIVATE) && !*word);
}

static void expect_file(Area *area, unsigned first, unsigned count) {
    for (unsigned page = 0; page < count; page++)
        area->tags[first + page] = file_tag(page);
}

static void do_read(Actor *actor) {
    Area *area = pick(actor, 3) ? &actor->anonymous : &actor->copied;
    unsigned first = pick(actor, PAGES - 4);
    int fd = pick(actor, 2) ? file : direct_file;
    MUST(pread(fd, (void *)area->pages[first], 4 * PAGE, 0) == 4 * PAGE);
    expect_file(area, first, 4);
}

static void do_pipe(Actor *actor) {
    int ends[2];
    unsigned from = pick(actor, PAGES), to = pick(actor, PAGES);
    MUST(!pipe(ends) && write(ends[1], (void *)actor->copied.pages[from], PAGE) == PAGE);
    MUST(read(ends[0], (void *)actor->anonymous.pages[to], PAGE) == PAGE);
    actor->anonymous.tags[to] = actor->copied.tags[from];
    MUST(!close(ends[0]) && !close(ends[1]));
}

static void (*const for_any_thread[])(Actor *) = {
    touch,        touch,      touch,       check_all, check_all, do_fork, do_vfork, do_mremap,
    do_map_fixed, do_madvise, do_mprotect, do_mlock,  do_futex,  do_read, do_pipe,  do_munmap,
};

static void step(Actor *actor) {
    for_any_thread[pick(actor, COUNT(for_any_thread))](actor);
}

static Actor actor_new(uint64_t seed, unsigned index) {
    return (Actor){seed,
                   .index = index,
                   .rounds = counters[0][index],
                   .anonymous = map(PAGES, RW, ANON, -1),
                   .copied = map(PAGES, RW, MAP_PRIVATE, file),
                   .movable = map(PAGES, RW, ANON, -1)};
}

static pthread_mutex_t *abandoned;

static void *work(void *argument) {
    Actor *actor = argument;
    MUST(!pthread_mutex_lock(&abandoned[actor->index]));
    for (int i = 0; i < 4; i++) {
        touch(actor);
        step(actor);
    }
    check_all(actor);
    unmap(&actor->anonymous);
    unmap(&actor->copied);
    unmap(&actor->movable);
    return NULL;
}

static void do_threads(Actor *actor) {
    Actor workers[WORKERS + 1];
    pthread_t threads[WORKERS + 1];
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    for (unsigned i = 1; i <= WORKERS; i++) {
        workers[i] = actor_new(pick(actor, 1 << 30), i);
        pthread_mutex_init(&abandoned[i], &robust);
        MUST(!pthread_create(&threads[i], NULL, work, &workers[i]));
    }
    touch(actor);
    step(actor);
    for (unsigned i = 1; i <= WORKERS; i++) {
        MUST(!pthread_join(threads[i], NULL));
        MUST(pthread_mutex_trylock(&abandoned[i]) == EOWNERDEAD);
        MUST(!pthread_mutex_consistent(&abandoned[i]) && !pthread_mutex_unlock(&abandoned[i]));
        actor->digest ^= workers[i].digest;
    }
}

static void do_brk(Actor *actor) {
    unsigned count = 3 + pick(actor, 2 * PAGES - 3);
    check(&heap);
    MUST(!brk((void *)heap.pages[count]));
    for (unsigned page = heap.count; page < count; page++)
        heap.tags[page] = 0;
    heap.count = count;
    scribble(actor, &heap);
}

static void do_shared(Actor *actor) {
    check(&shared);
    scribble(actor, &shared);
}

static void do_closefrom(Actor *actor) {
    closefrom(FIRST_SPARE_FD + 2);
    MUST(!close_range(STDERR_FILENO + 1, FIRST_SPARE_FD - 1, 0));
    check_all(actor);
}

static void on_alarm(int signal) {
    (void)signal;
    uint64_t seen = signal_page[0];
    MUST(signal_page[WORDS] == seen);
    signal_page[0] = signal_page[WORDS] = seen + 1;
}

static void do_signals(Actor *actor) {
    MUST(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 100}}, NULL));
    touch(actor);
    step(actor);
    MUST(!setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
    uint64_t before = signal_page[0];
    churn();
    MUST(!raise(SIGALRM) && signal_page[0] > before);
}

// Reads into a buffer that stays pinned, and drops a page with no madvise call.
static void do_io_uring(Actor *actor) {
    struct io_uring_params setup = {0};
    int ring = syscall(SYS_io_uring_setup, 2, &setup);
    if (ring < 0) // forbidden in many containers
        return;
    char *queues = mmap(NULL, PAGE, RW, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *requests = mmap(NULL, PAGE, RW, MAP_SHARED, ring, IORING_OFF_SQES);
    Area area = map(PAGES, RW, ANON, -1);
    scribble(actor, &area);
    struct iovec buffer = {(void *)area.pages, 4 * PAGE};
    MUST(!syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1));
    churn();
    requests[0] = (struct io_uring_sqe){IORING_OP_READ_FIXED, .fd = file,
                                        .addr = (uintptr_t)area.pages, .len = 4 * PAGE};
    requests[1] = (struct io_uring_sqe){IORING_OP_MADVISE, .addr = (uintptr_t)area.pages[5],
                                        .len = PAGE, .fadvise_advice = MADV_DONTNEED};
    ((unsigned *)(queues + setup.sq_off.array))[1] = 1;
    __atomic_store_n((unsigned *)(queues + setup.sq_off.tail), 2, __ATOMIC_RELEASE);
    MUST(syscall(SYS_io_uring_enter, ring, 2, 0, 0, NULL, 0) == 2);
    while (__atomic_load_n((unsigned *)(queues + setup.cq_off.tail), __ATOMIC_ACQUIRE) < 2)
        churn();
    expect_file(&area, 0, 4);
    area.tags[5] = 0;
    unmap(&area);
    MUST(!munmap(queues, PAGE) && !munmap(requests, PAGE) && !close(ring));
}

static void do_userfaultfd(Actor *actor) {
    Area area = map(PAGES, RW, pick(actor, 2) ? ANON : MAP_SHARED | MAP_ANONYMOUS, -1);
    put(&area, 1, 11);
    churn();
    int uffd = syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    struct uffdio_register range = {{(uintptr_t)area.pages, 2 * PAGE},
                                    UFFDIO_REGISTER_MODE_MISSING};
    struct uffdio_copy copy = {(uintptr_t)area.pages, (uintptr_t)read_only.pages, PAGE};
    MUST(!ioctl(uffd, UFFDIO_API, &(struct uffdio_api){UFFD_API}));
    MUST(!ioctl(uffd, UFFDIO_REGISTER, &range) && !ioctl(uffd, UFFDIO_COPY, &copy));
    expect_file(&area, 0, 1);
    churn();
    unmap(&area);
    MUST(!close(uffd));
}

static void (*const for_main_thread[])(Actor *) = {
    do_threads, do_brk, do_brk, do_shared, do_closefrom, do_signals,
};

static int reopen(int fd, int flags, int as) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int opened = open(path, flags);
    MUST(opened >= 0 && dup2(opened, as) == as && !close(opened));
    return as;
}

static void set_up(void) {
    int fd = open(".", O_TMPFILE | O_RDWR, 0600);
    MUST(fd >= 0 && !ftruncate(fd, 2 * PAGES * PAGE));
    Area contents = map(2 * PAGES, RW, MAP_SHARED, fd);
    for (unsigned page = 0; page < contents.count; page++)
        put(&contents, page, file_tag(page));
    unmap(&contents);
    file = reopen(fd, O_RDONLY, FIRST_SPARE_FD);
    direct_file = reopen(fd, O_RDONLY | O_DIRECT, FIRST_SPARE_FD + 1);
    read_only = map(PAGES + PAGES / 2, PROT_READ, MAP_SHARED, file);
    shared = map(PAGES, RW, MAP_SHARED | MAP_ANONYMOUS, -1);
    counters = map(PAGES, RW, ANON, -1).pages;
    signal_page = map(2, RW, ANON, -1).pages[0];
    abandoned = (void *)map(1, RW, ANON, -1).pages;

    // Leaves malloc, which threads need, so much room that it never moves the break again.
    void *volatile room = malloc(100000);
    free(room);
    heap.pages = (Page *)(((uintptr_t)sbrk(0) + PAGE - 1) / PAGE * PAGE);

    stack_t stack = {(void *)map(PAGES, RW, ANON, -1).pages, 0, PAGES * PAGE};
    struct sigaction action = {.sa_handler = on_alarm, .sa_flags = SA_RESTART | SA_ONSTACK};
    MUST(!sigaltstack(&stack, NULL) && !sigaction(SIGALRM, &action, NULL));
}

int main(int count, char **arguments) {
    if (count < 2)
        return 0;
    unsigned steps = count > 2 ? strtoul(arguments[2], NULL, 10) : 24;
    set_up();
    Actor actor = actor_new(strtoull(arguments[1], NULL, 10), 0);
    for (unsigned i = 0; i < steps; i++) {
        // These two end the pager's work, so they come late.
        if (i > steps * 3 / 4 && !pick(&actor, 8))
            (pick(&actor, 2) ? do_io_uring : do_userfaultfd)(&actor);
        else if (pick(&actor, 4))
            step(&actor);
        else
            for_main_thread[pick(&actor, COUNT(for_main_thread))](&actor);
    }
    check_all(&actor);
    check(&heap);
    check(&shared);
    char digest[32];
    snprintf(digest, sizeof digest, "%016llx", (unsigned long long)actor.digest);
    execl("/bin/echo", "echo", digest, NULL);
    return 1;
}
