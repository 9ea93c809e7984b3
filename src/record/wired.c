#include "src/record/wired.h"

#include "decode/search.h"

#include <sys/mman.h>

enum { SMALLEST_CAPACITY = 1024 };

bool wired_init(WiredArray *array, size_t capacity, GError **error) {
    for (;; capacity = MAX(capacity / 2, SMALLEST_CAPACITY)) {
        void *records = mmap(NULL, capacity * sizeof(Record), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (records == MAP_FAILED)
            return fail_errno(error, "cannot allocate %zu records", capacity);
        madvise(records, capacity * sizeof(Record), MADV_HUGEPAGE);
        *array = (WiredArray){records, capacity};
        array->is_locked = !mlock(records, capacity * sizeof(Record));
        if (array->is_locked || capacity <= SMALLEST_CAPACITY)
            return true;
        wired_clear(array);
    }
}

void wired_clear(WiredArray *array) {
    if (array->records)
        munmap(array->records, array->capacity * sizeof(Record));
    *array = (WiredArray){0};
}

size_t wired_search(const WiredArray *array, uint64_t clock) {
    return FIRST_WHERE(i, 0, array->count, wired_at(array, i)->clock >= clock);
}
