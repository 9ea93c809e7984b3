// Usage: crowds KIND COUNT [SECONDS]. Makes that many of one thing, all alive at once, touches one
// page for each in touch_page(), and then idles.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096 };

static pthread_barrier_t all_there;
static int gate[2];

static __attribute__((noinline)) void touch_page(volatile char *page) {
    *page = 1;
}

static char *map(size_t size, int protection, int fd) {
    int flags = MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
    char *start = mmap(NULL, size, protection, flags, fd, 0);
    if (start == MAP_FAILED)
        exit(1);
    return start;
}

static void touch_fresh_page(void) {
    touch_page(map(PAGE, PROT_READ | PROT_WRITE, -1));
}

static void *be_thread(void *unused) {
    touch_fresh_page();
    pthread_barrier_wait(&all_there);
    pause();
    return unused;
}

static void threads(long count) {
    pthread_barrier_init(&all_there, NULL, count + 1);
    for (long i = 0; i < count; i++)
        if (pthread_create(&(pthread_t){0}, NULL, be_thread, NULL))
            exit(1);
    pthread_barrier_wait(&all_there);
}

static void processes(long count) {
    for (long i = 0; i < count; i++) {
        if (fork())
            continue;
        close(gate[1]);
        touch_fresh_page();
        _exit((int)read(gate[0], &(char){0}, 1));
    }
}

// Neighbours differ in protection, so that the kernel cannot merge them.
static void mappings(long count) {
    for (long i = 0; i < count; i++)
        touch_page(map(PAGE, PROT_WRITE | (i % 2 ? PROT_READ : PROT_READ | PROT_EXEC), -1));
}

// As an allocator does: opens and closes parts of one reservation.
static void protections(long count) {
    char *all = map(count * PAGE, PROT_NONE, -1);
    for (long round = 0; round < 2; round++) {
        for (long i = round; i < count; i += 2) {
            mprotect(all + i * PAGE, PAGE, PROT_READ | PROT_WRITE);
            touch_page(all + i * PAGE);
        }
    }
}

static void files(long count) {
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "crowd-%ld", i);
        int fd = open(name, O_RDWR | O_CREAT, 0666);
        if (fd < 0 || (!lseek(fd, 0, SEEK_END) && ftruncate(fd, PAGE)))
            exit(1);
        touch_page(map(PAGE, PROT_READ | PROT_WRITE, fd));
        close(fd);
    }
}

static void spread_over_terabyte(long count, int fd) {
    size_t size = 1UL << 40;
    if (fd >= 0 && ftruncate(fd, (off_t)size))
        exit(1);
    char *all = map(size, PROT_READ | PROT_WRITE, fd);
    madvise(all, size, MADV_NOHUGEPAGE);
    madvise(all, size, MADV_RANDOM);
    for (long i = 0; i < count; i++)
        touch_page(all + size / PAGE / count * i * PAGE);
}

static void sparse(long count) {
    spread_over_terabyte(count, -1);
}

static void sparse_file(long count) {
    spread_over_terabyte(count, open("crowd-sparse", O_RDWR | O_CREAT, 0666));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*make)(long count);
    } kinds[] = {{"threads", threads},         {"processes", processes}, {"mappings", mappings},
                 {"protections", protections}, {"files", files},         {"sparse", sparse},
                 {"sparse-file", sparse_file}};
    size_t kind = 0, count = sizeof kinds / sizeof *kinds;
    while (argc > 2 && kind < count && strcmp(argv[1], kinds[kind].name) != 0)
        kind++;
    if (argc < 3 || kind == count || pipe(gate))
        return 2;
    kinds[kind].make(strtol(argv[2], NULL, 10));
    sleep(argc > 3 ? strtoul(argv[3], NULL, 10) : 0);
    close(gate[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
