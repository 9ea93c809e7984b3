// Usage: burn THREADS ROUNDS. Each round takes a millisecond of each thread's CPU time: 50% in
// half(), 30% in third() and 20% in fifth(), the last at the bottom of a recursion.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define KEPT static __attribute__((noinline, used))

static long rounds;

static inline __attribute__((always_inline)) uint64_t cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// Deadlines, and not lengths, keep the rounds in exact step with the clock.
static inline __attribute__((always_inline)) void work_until(uint64_t deadline) {
    while (cpu_time() < deadline)
        for (int i = 0; i < 30000; i++)
            __asm__ volatile("");
}

KEPT void half(uint64_t start) {
    work_until(start + 500000);
}

KEPT void third(uint64_t start) {
    work_until(start + 800000);
}

KEPT void fifth(uint64_t start) {
    work_until(start + 1000000);
}

KEPT void recurse(uint64_t start, int depth) {
    if (depth)
        recurse(start, depth - 1);
    else
        fifth(start);
    __asm__ volatile("");
}

KEPT void *burn(void *nothing) {
    uint64_t start = cpu_time();
    for (long round = 0; round < rounds; round++, start += 1000000) {
        half(start);
        third(start);
        recurse(start, 10);
    }
    return nothing;
}

int main(int argc, char **argv) {
    pthread_t threads[64];
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > 64)
        return 2;
    rounds = strtol(argv[2], NULL, 10);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, burn, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
