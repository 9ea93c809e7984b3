// Usage: known_faults SCENE [FILE]. Each scene takes faults whose number and cause are known.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { PAGE = 4096, PAGES = 100, POPULATED = 4096, PAUSE_MICROSECONDS = 400000 };

static volatile char shared_array[PAGES * PAGE] __attribute__((aligned(PAGE)));

static APART void write_in_parent(volatile char *memory, int pages) {
    for (int page = 0; page < pages; page++)
        memory[page * PAGE] = 1;
}

static APART void write_in_child(void) {
    for (int page = 0; page < PAGES; page++)
        shared_array[page * PAGE] = 2; // the line of the copies
}

static APART char *map_buffer(int pages, int flags) {
    char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (memory == MAP_FAILED)
        exit(1);
    return memory;
}

static int copy_after_fork(void) {
    write_in_parent(shared_array, PAGES);
    if (fork() == 0) {
        write_in_child();
        _exit(0);
    }
    return wait(NULL) < 0;
}

// Reads the first pages of a file from disk twice. The pauses let sweeps see them come and go.
static APART int read_twice(const char *path) {
    int fd = open(path, O_RDONLY);
    char *memory = mmap(NULL, PAGES * PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
    if (memory == MAP_FAILED || madvise(memory, PAGES * PAGE, MADV_RANDOM))
        return 1;
    for (int round = 0; round < 2; round++) {
        madvise(memory, PAGES * PAGE, MADV_DONTNEED);
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        usleep(PAUSE_MICROSECONDS);
        for (int page = 0; page < PAGES; page++)
            (void)((volatile char *)memory)[page * PAGE];
        usleep(round ? 0 : PAUSE_MICROSECONDS);
    }
    return 0;
}

int main(int argc, char **argv) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (argc == 2 && !strcmp(argv[1], "fork"))
        return copy_after_fork();
    if (argc == 3 && !strcmp(argv[1], "evict"))
        return read_twice(argv[2]);
    if (argc == 2 && !strcmp(argv[1], "populate"))
        write_in_parent(map_buffer(POPULATED, MAP_POPULATE), POPULATED);
    else if (argc == 2 && !strcmp(argv[1], "fresh"))
        write_in_parent(map_buffer(PAGES, 0), PAGES);
    else
        return 2;
    return 0;
}
