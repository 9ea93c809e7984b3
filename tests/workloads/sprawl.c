// Usage: sprawl FAULTS. Takes about that many faults, in every way that makes a trace wide. Ten
// million come with 1,000 processes, 500 threads and 50,000 mappings, of 2,000 files and of none.
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, ROUND = 10000000, MAPPING_PAGES = 16, MAPPINGS_OF_FILE = 12 };

static char *map(size_t pages, int flags, int fd) {
    char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, fd, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memory;
}

static void touch(volatile char *memory, size_t pages) {
    for (size_t page = 0; page < pages; page++)
        memory[page * PAGE] = 1;
}

// 4,000 faults, most on pages that were given back.
static void *churn(void *unused) {
    char *memory = map(400, MAP_ANONYMOUS, -1);
    for (int i = 0; i < 10; i++) {
        touch(memory, 400);
        madvise(memory, 400UL * PAGE, MADV_DONTNEED);
    }
    munmap(memory, 400UL * PAGE);
    return unused;
}

static void make_processes(long count) {
    while (count--) {
        if (!fork())
            _exit(churn(NULL) != NULL);
        wait(NULL);
    }
}

static void make_threads(long count) {
    pthread_t *threads = calloc(count + 1, sizeof *threads);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, churn, NULL))
            errx(1, "cannot start a thread");
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

// Files and anonymous memory take turns, so that the kernel joins no two mappings.
static void make_mappings(long count) {
    int fd = -1;
    for (long i = 0; i < count / 2; i++) {
        if (i % MAPPINGS_OF_FILE == 0) {
            char name[32];
            snprintf(name, sizeof name, "sprawl-%ld", i / MAPPINGS_OF_FILE);
            close(fd);
            fd = open(name, O_RDWR | O_CREAT, 0600);
            if (fd < 0 || ftruncate(fd, (off_t)MAPPING_PAGES * PAGE))
                err(1, "%s", name);
        }
        for (int is_file = 0; is_file < 2; is_file++) {
            char *memory = map(MAPPING_PAGES, is_file ? 0 : MAP_ANONYMOUS, is_file ? fd : -1);
            touch(memory, MAPPING_PAGES);
            madvise(memory, (size_t)MAPPING_PAGES * PAGE, MADV_DONTNEED);
        }
    }
}

// Reads runs of pages all over 1 TiB. Reading takes no memory but page tables.
static void read_sparsely(long faults) {
    enum { RUN = 64 };
    const size_t pages = (1UL << 40) / PAGE;
    const volatile char *memory = map(pages, MAP_ANONYMOUS | MAP_NORESERVE, -1);
    for (long done = 0; done < faults; done += RUN)
        for (size_t first = random() % (pages - RUN), i = 0; i < RUN; i++)
            (void)memory[(first + i) * PAGE];
}

static void play_round(long faults) {
    make_processes(faults / 10000);
    make_threads(faults / 20000);
    make_mappings(faults / 200);
    read_sparsely(faults / 100 * 32);
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: sprawl FAULTS");
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    // A process for each round keeps within the kernel's limit on mappings.
    for (long left = strtol(argv[1], NULL, 10); left > 0; left -= ROUND) {
        int status;
        if (!fork()) {
            play_round(left < ROUND ? left : ROUND);
            return 0;
        }
        if (wait(&status) < 0 || status)
            return 1;
    }
    return 0;
}
