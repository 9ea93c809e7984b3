// Usage: refill munmap|brk|madvise|mremap ROUNDS
// Fills 2,000 pages from malloc, frees them, and does so again, in a way that makes glibc give the
// memory back with that call.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { PAGE = 4096, PAGES = 2000, SMALL_PAGES = 20, ALWAYS_MAPPED = 40 << 20 };

static int rounds;
static void *(*volatile fill)(void *, int, size_t) = memset;

static __attribute__((noinline)) void fill_buffers(size_t size, int pages) {
    char *buffers[PAGES];
    for (int i = 0; i < PAGES / pages; i++)
        buffers[i] = fill(malloc(size), 1, (size_t)pages * PAGE);
    for (int i = 0; i < PAGES / pages; i++)
        free(buffers[i]);
}

static __attribute__((noinline)) void fill_resized_buffer(void) {
    char *buffer = malloc(ALWAYS_MAPPED);
    for (int round = 0; round < rounds; round++) {
        buffer = fill(realloc(buffer, ALWAYS_MAPPED), 1, (size_t)PAGES * PAGE);
        buffer = fill(realloc(buffer, 1), 1, 1);
    }
    free(buffer);
}

static void *with_small_buffers(void *result) {
    for (int round = 0; round < rounds; round++)
        fill_buffers(SMALL_PAGES * PAGE, SMALL_PAGES);
    return result;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    rounds = atoi(argv[2]);
    pthread_t thread;
    if (!strcmp(argv[1], "madvise")) // how the heap of any other thread shrinks
        return pthread_create(&thread, NULL, with_small_buffers, NULL) ||
               pthread_join(thread, NULL);
    if (!strcmp(argv[1], "brk"))
        with_small_buffers(NULL);
    else if (!strcmp(argv[1], "mremap"))
        fill_resized_buffer();
    else
        for (int round = 0; round < rounds; round++)
            fill_buffers(ALWAYS_MAPPED, PAGES);
    return 0;
}
