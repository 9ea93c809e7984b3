#include "src/report/cause.h"

#include "decode/scan.h"

// Setting either threshold stops glibc from raising the other by itself, so both are needed. An
// mmap threshold ends at 32 MiB, which is why mmap_max stands in for it.
#define KEEP_FREED_MEMORY                                                                          \
    "Re-use the buffer, or have glibc's malloc keep what is freed: "                               \
    "GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4294967295 "               \
    "(M_MMAP_MAX or M_MMAP_THRESHOLD, with M_TRIM_THRESHOLD, in mallopt)."
#define MORE_MEMORY "Give it more memory; 'ptrace sim curve' on a references trace says how much."

const CauseText cause_texts[CAUSE_COUNT] = {
    [CAUSE_FIRST_TOUCH] = {"first touch", "fresh anonymous memory"},
    [CAUSE_FILE_READ] = {"file read", "a file's page had to come from disk",
                         "'ptrace prefetch' loads these pages ahead of time."},
    [CAUSE_FILE_CACHED] = {"file in cache", "a file's page was in memory, but not yet mapped"},
    [CAUSE_COPY] = {"copy-on-write", "a write to a page shared by fork or with a file"},
    [CAUSE_SWAP_IN] = {"swap-in", "an anonymous page came back from swap", MORE_MEMORY},
    [CAUSE_EVICTED] = {"refault after eviction", "a file's page was evicted and needed again",
                       MORE_MEMORY},
    [CAUSE_TRACING] = {"re-use", "these faulted only because of tracing"},
    [CAUSE_REPEAT] = {"repeated", "an anonymous page faulted again, for no reason that was seen"},
    [CAUSE_GIVEN_BACK] =
        {"given back",
         "returned by munmap, brk or madvise and taken again; as root, the trace says which",
         KEEP_FREED_MEMORY},
    [CAUSE_MUNMAP] = {"given back by munmap", "unmapped, and taken again", KEEP_FREED_MEMORY},
    [CAUSE_BRK] = {"given back by brk", "trimmed off the heap, and taken again", KEEP_FREED_MEMORY},
    [CAUSE_MADVISE] = {"given back by madvise",
                       "dropped with MADV_DONTNEED or MADV_FREE, and taken again",
                       "Have the allocator keep what is freed: "
                       "GLIBC_TUNABLES=glibc.malloc.trim_threshold=4294967295 for glibc, "
                       "MALLOC_CONF=dirty_decay_ms:-1 for jemalloc, a higher GOGC for Go."},
    [CAUSE_MREMAP] = {"given back by mremap", "cut off or moved away, and taken again",
                      "Reserve the final size at once, instead of calling realloc repeatedly."},
};

const char *cause_remedy(Cause cause, bool by_malloc) {
    if (by_malloc || cause < CAUSE_GIVEN_BACK || cause == CAUSE_MADVISE || cause == CAUSE_MREMAP)
        return cause_texts[cause].remedy;
    return "Map the memory once and re-use it, instead of calling mmap and munmap each time. It "
           "does not come from malloc, so malloc's tunables will not help.";
}

enum { GAP_STEP_NS = 50, GAP_STEPS = 1000, FEWEST_GAPS = 20, ENOUGH_GAPS = 1 << 20 };

bool estimate_minor_cost(Trace *trace, uint64_t *cost, GError **error) {
    *cost = 0;
    if (tables_info(trace->tables)->traits & (TRAIT_SWEEPS_ONLY | TRAIT_NO_CLOCK))
        return true;
    g_autoptr(Scan) scan = scan_new(trace, NULL, COLUMN_TIME | COLUMN_TASK, SCAN_REFERENCES, error);
    if (!scan)
        return false;
    g_autofree uint64_t *latest = g_new0(uint64_t, tables_count(trace->tables, TABLE_TASKS));
    uint32_t counts[GAP_STEPS] = {0}, gaps = 0;
    for (const Batch *batch; gaps < ENOUGH_GAPS && (batch = scan_next(scan));) {
        for (uint32_t i = 0; i < batch->count; i++) {
            uint64_t step = (batch->time[i] - latest[batch->task[i]]) / GAP_STEP_NS;
            latest[batch->task[i]] = batch->time[i];
            if (step < GAP_STEPS) {
                counts[step]++;
                gaps++;
            }
        }
    }
    for (uint32_t step = 0, quicker = 0; gaps >= FEWEST_GAPS && quicker <= gaps / 10; step++) {
        quicker += counts[step];
        *cost += GAP_STEP_NS;
    }
    return scan_finish(scan, error);
}
