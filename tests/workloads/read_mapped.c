// Usage: read_mapped FILE ADVICE PATTERN N
// Evicts the file, maps it with the advice (normal, random, sequential), and reads a byte of pages:
// "stride N" reads every Nth, "backward N" the same from the end, "random N" N of them.
// Prints the major faults that this took and the bytes of the file that are then in memory.
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static long major_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_majflt;
}

static size_t resident_pages(void *memory, size_t pages) {
    unsigned char *flags = malloc(pages);
    if (!flags || mincore(memory, pages * getpagesize(), flags))
        err(1, "mincore");
    size_t resident = 0;
    for (size_t i = 0; i < pages; i++)
        resident += flags[i] & 1;
    free(flags);
    return resident;
}

static void read_pages(const volatile char *memory, size_t pages, const char *pattern, size_t n) {
    size_t page_size = getpagesize();
    uint64_t seed = 1;
    for (size_t i = 0; !strcmp(pattern, "random") && i < n; i++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        memory[(seed >> 33) % pages * page_size];
    }
    for (size_t i = 0; strcmp(pattern, "random") != 0 && i < pages; i += n)
        memory[(strcmp(pattern, "backward") ? i : pages - 1 - i) * page_size];
}

// Readahead that is still in flight is not resident yet.
static size_t settled_resident_pages(void *memory, size_t pages) {
    size_t before, resident = resident_pages(memory, pages);
    do {
        usleep(20000);
        before = resident;
    } while ((resident = resident_pages(memory, pages)) != before);
    return resident;
}

int main(int argc, char **argv) {
    if (argc != 5)
        errx(2, "usage: read_mapped FILE ADVICE PATTERN N");
    int fd = open(argv[1], O_RDONLY);
    if (fd < 0 || fdatasync(fd) || posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED))
        err(1, "%s", argv[1]);
    size_t pages = lseek(fd, 0, SEEK_END) / getpagesize(), bytes = pages * getpagesize();
    char *memory = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    int advice = !strcmp(argv[2], "random")       ? MADV_RANDOM
                 : !strcmp(argv[2], "sequential") ? MADV_SEQUENTIAL
                                                  : MADV_NORMAL;
    if (memory == MAP_FAILED || madvise(memory, bytes, advice))
        err(1, "cannot map %s", argv[1]);
    if (resident_pages(memory, pages))
        errx(1, "%s did not leave memory", argv[1]);
    long before = major_faults();
    read_pages(memory, pages, argv[3], strtoul(argv[4], NULL, 10));
    long faults = major_faults() - before;
    printf("%ld %zu\n", faults, settled_resident_pages(memory, pages) * getpagesize());
    return 0;
}
