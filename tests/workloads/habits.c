// Usage: habits HABIT [CURE [FILE]]. Uses memory in a way that `ptrace advise` should notice. CURE
// is a word of its advice, such as MADV_RANDOM, or "-" for none.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIB (1UL << 20)
enum { PAGE = 4096, ROUNDS = 8 };

static const char *cure = "-", *path;

static int is_cured_by(const char *word) {
    return !strcmp(cure, word);
}

__attribute__((noinline)) static void fill(volatile char *memory, size_t size) {
    for (size_t at = 0; at < size; at += PAGE)
        memory[at] = 1;
}

static char *map_memory(size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (is_cured_by("MAP_POPULATE") ? MAP_POPULATE : 0);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    madvise(memory, size, is_cured_by("MADV_HUGEPAGE") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return memory;
}

static void allocate(size_t count, size_t size, int rounds) {
    static char *blocks[2048];
    while (rounds--) {
        for (size_t i = 0; i < count; i++)
            fill(blocks[i] = malloc(size), size);
        for (size_t i = 0; i < count; i++)
            free(blocks[i]);
    }
}

static void churn_large(void) {
    allocate(1, 33 * MIB, ROUNDS);
}

static void churn_small(void) {
    allocate(256, MIB / 16, ROUNDS);
}

static void grow_heap(void) {
    allocate(2048, MIB / 16, 1);
}

static void one_block(void) {
    allocate(1, 128 * MIB, 1);
}

static void remap(void) {
    char *memory = map_memory(16 * MIB);
    for (int round = 0; round < ROUNDS; round++) {
        fill(memory, 16 * MIB);
        if (!is_cured_by("re-use")) {
            munmap(memory, 16 * MIB);
            memory = map_memory(16 * MIB);
        }
    }
}

static void one_mapping(void) {
    fill(map_memory(128 * MIB), 128 * MIB);
}

// Too small for huge pages, and kept from merging by a guard page.
static void small_mappings(void) {
    for (int i = 0; i < 128; i++) {
        char *memory = map_memory(MIB + PAGE);
        mprotect(memory + MIB, PAGE, PROT_NONE);
        fill(memory, MIB);
    }
}

static void sparse(void) {
    char *memory = map_memory(1024 * MIB);
    for (size_t at = 0; at < 1024 * MIB; at += 16 * PAGE)
        fill(memory + at, 1);
}

static volatile const char *map_file(size_t *pages) {
    struct stat status;
    int fd = open(path, O_RDONLY);
    if (fstat(fd, &status))
        exit(1);
    *pages = status.st_size / PAGE;
    char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    madvise(bytes, status.st_size,
            is_cured_by("MADV_RANDOM")       ? MADV_RANDOM
            : is_cured_by("MADV_SEQUENTIAL") ? MADV_SEQUENTIAL
                                             : MADV_NORMAL);
    return bytes;
}

// 3,125 reads of 256 MiB, and so in proportion.
static void pick(void) {
    size_t pages;
    volatile const char *bytes = map_file(&pages);
    for (size_t i = 0; i < pages * 3125 / 65536; i++)
        (void)bytes[random() % pages * PAGE];
}

static void scan(void) {
    size_t pages;
    volatile const char *bytes = map_file(&pages);
    for (size_t i = 0; i < pages; i++)
        (void)bytes[i * PAGE];
}

// Keeps going back to the first sixteenth of the file while it passes once over the rest.
static void consult(void) {
    size_t pages;
    volatile const char *bytes = map_file(&pages);
    for (size_t i = 0; i < pages; i++) {
        (void)bytes[i * PAGE];
        (void)bytes[i % (pages / 16) * PAGE];
    }
}

static void rescan(void) {
    size_t pages;
    volatile const char *bytes = map_file(&pages);
    for (size_t i = 0; i < 3 * pages; i++)
        (void)bytes[i % pages * PAGE];
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {
        {"churn-large", churn_large},
        {"churn-small", churn_small},
        {"grow-heap", grow_heap},
        {"one-block", one_block},
        {"one-mapping", one_mapping},
        {"small-mappings", small_mappings},
        {"remap", remap},
        {"sparse", sparse},
        {"pick", pick},
        {"scan", scan},
        {"consult", consult},
        {"rescan", rescan},
    };
    cure = argc > 2 ? argv[2] : cure;
    path = argc > 3 ? argv[3] : "data";
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++) {
        if (!strcmp(argv[1], habits[i].name)) {
            habits[i].run();
            return 0;
        }
    }
    return 2;
}
