#include "src/report/cause.h"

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
