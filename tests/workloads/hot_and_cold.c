// Usage: hot_and_cold FILE|- ALL_MIB HOT_MIB PASSES [CGROUP]
// Uses all of a file or of anonymous memory once, and then only its hot part, pass after pass, in a
// shuffled order. It first joins the cgroup, which a recorder thus stays out of. Fails if it reads
// back anything but what it wrote.
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES_IN_MIB = 256, STRIDE = 1021 }; // a prime, so a pass visits every page

static void join(const char *cgroup) {
    int folder = open(cgroup, O_RDONLY | O_DIRECTORY);
    if (dprintf(openat(folder, "cgroup.procs", O_WRONLY), "0\n") < 0)
        err(1, "%s", cgroup);
}

static __attribute__((noinline)) void use_all(volatile char *memory, long pages, int fd) {
    for (long page = 0; page < pages; page++)
        if (fd < 0)
            memory[page * PAGE] = (char)page;
        else
            (void)memory[page * PAGE];
}

static __attribute__((noinline)) void use_hot(volatile char *memory, long pages, int fd) {
    for (long step = 0; step < pages; step++) {
        long page = step * STRIDE % pages;
        if (memory[page * PAGE] != (char)page && fd < 0)
            errx(1, "page %ld has changed", page);
    }
}

int main(int count, char **words) {
    if (count < 5)
        errx(2, "see the top of hot_and_cold.c for the usage");
    if (words[5])
        join(words[5]);
    long all = strtol(words[2], NULL, 10) * PAGES_IN_MIB;
    int fd = strcmp(words[1], "-") != 0 ? open(words[1], O_RDONLY) : -1;
    char *memory = mmap(NULL, all * PAGE, PROT_READ | (fd < 0 ? PROT_WRITE : 0),
                        MAP_PRIVATE | (strcmp(words[1], "-") ? 0 : MAP_ANONYMOUS), fd, 0);
    if (memory == MAP_FAILED)
        err(1, "%s", words[1]);
    madvise(memory, all * PAGE, MADV_NOHUGEPAGE);
    madvise(memory, all * PAGE, MADV_RANDOM);
    use_all(memory, all, fd);
    for (long passes = strtol(words[4], NULL, 10); passes > 0; passes--)
        use_hot(memory, strtol(words[3], NULL, 10) * PAGES_IN_MIB, fd);
    return 0;
}
