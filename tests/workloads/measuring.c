// Usage: measuring MODE. Uses libptrac's meters, or spends what `ptrace meter` should find.
#include <ptrac/ptrac.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define KEPT static __attribute__((noinline, used))

enum { PAGE = 4096, MIB = 1 << 20 };

static inline __attribute__((always_inline)) char *touch(size_t count) {
    char *pages =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * PAGE] = 1;
    return pages;
}

// Prints its own minor faults, peak memory and bytes written.
static int spend(void) {
    char *pages = touch(10000);
    int file = open("written", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (mlock(pages, MIB) || write(file, pages, (size_t)2 * MIB) < 0)
        return 1;
    for (int i = 0; i < 20; i++)
        usleep(10000);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %ld %ld\n", usage.ru_minflt, usage.ru_maxrss * 1024, usage.ru_oublock * 512);
    return 0;
}

static int count(void) {
    ptrac_counters *counters = ptrac_counters_open(NULL);
    if (!counters)
        return puts(ptrac_error()) ? 1 : 2;
    for (size_t pages = 100; pages <= 300; pages += 100) {
        ptrac_counters_start(counters);
        touch(pages);
        ptrac_counters_stop(counters);
        touch(50);
    }
    char text[4096];
    ptrac_counters_describe(counters, text, sizeof text);
    printf("%slast %" PRIu64 "\n", text, ptrac_counters_get(counters, 0)->last);
    ptrac_counters_close(counters);
    return 0;
}

static void take_20_microseconds(void *calls) {
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 20000);
    ++*(long *)calls;
}

static void take_nothing(void *calls) {
    ++*(long *)calls;
}

static void time_one(void (*function)(void *), uint64_t most_calls, double most_seconds) {
    ptrac_timing timing;
    long calls = 0;
    ptrac_time_function(function, &calls, most_calls, most_seconds, &timing);
    uint64_t in_histogram = 0;
    int fullest = 0;
    for (int i = 0; i < PTRAC_TIMING_BUCKETS; i++) {
        in_histogram += timing.histogram[i];
        fullest = timing.histogram[i] > timing.histogram[fullest] ? i : fullest;
    }
    printf("%ld %" PRIu64 " %" PRIu64 " %d %.0f %.0f %.0f\n", calls, timing.calls, in_histogram,
           fullest, timing.minimum, timing.mean, timing.overhead);
}

KEPT void before_pause(void) {
    touch(100);
}

KEPT void in_pause(void) {
    touch(200);
    usleep(200000);
}

KEPT void after_pause(void) {
    touch(300);
}

static int pause_once(void) {
    before_pause();
    int paused = ptrac_pause();
    in_pause();
    int resumed = ptrac_resume();
    after_pause();
    printf("%d %d\n", paused, resumed);
    return 0;
}

int main(int argc, char **argv) {
    const char *mode = argc == 2 ? argv[1] : "";
    if (!strcmp(mode, "time")) {
        time_one(take_20_microseconds, 500, 0);
        time_one(take_20_microseconds, 0, 0.02);
        time_one(take_nothing, 10000, 0);
        return 0;
    }
    return !strcmp(mode, "spend")   ? spend()
           : !strcmp(mode, "count") ? count()
           : !strcmp(mode, "pause") ? pause_once()
                                    : 2;
}
