// The wired array: a circle of four-word records, allocated once, cleared and locked in memory, so
// that recording causes no paging of its own.
#pragma once

#include "decode/error.h"
#include "decode/record.h"

typedef struct {
    uint64_t clock; // nanoseconds since the trace began
    uint64_t address;
    uint64_t flags;    // from the low end: the event and its flags, the task, the duration
    uint64_t function; // the stack, and above it the mapping that the address lay in at the time
} Record;

enum { TASK_BITS = 22, MAX_TASKS = 1 << TASK_BITS, DURATION_SHIFT = FLAG_BITS + TASK_BITS };

static inline Record record_make(uint64_t clock, uint64_t address, uint32_t flags, uint32_t task,
                                 uint32_t stack, uint32_t mapping) {
    return (Record){clock, address, flags | (uint64_t)task << FLAG_BITS,
                    stack | (uint64_t)mapping << 32};
}

static inline uint32_t record_flags(const Record *record) {
    return record->flags & ((1 << FLAG_BITS) - 1);
}

static inline uint32_t record_task(const Record *record) {
    return record->flags >> FLAG_BITS & (MAX_TASKS - 1);
}

static inline uint32_t record_stack(const Record *record) {
    return (uint32_t)record->function;
}

static inline uint32_t record_mapping(const Record *record) {
    return record->function >> 32;
}

// A duration is 15 bits shifted left by the 5 above them, and saturates at 19 hours.
enum { MANTISSA_BITS = 15, MAX_EXPONENT = 31 };

static inline uint64_t record_duration(const Record *record) {
    uint64_t packed = record->flags >> DURATION_SHIFT;
    return (packed & ((1 << MANTISSA_BITS) - 1)) << (packed >> MANTISSA_BITS);
}

static inline void record_set_duration(Record *record, uint64_t nanoseconds) {
    nanoseconds = MIN(nanoseconds, ((UINT64_C(1) << MANTISSA_BITS) - 1) << MAX_EXPONENT);
    uint64_t exponent = MAX(g_bit_storage(nanoseconds), MANTISSA_BITS) - MANTISSA_BITS;
    record->flags |= (exponent << MANTISSA_BITS | nanoseconds >> exponent) << DURATION_SHIFT;
}

typedef struct {
    Record *records;
    size_t capacity, oldest, count;
    bool is_locked;
} WiredArray;

// Where the lock limit is too small, the array is smaller than asked.
bool wired_init(WiredArray *array, size_t capacity, GError **error);
void wired_clear(WiredArray *array);

// Index 0 is the oldest record, and index `count` the place of the next.
static inline Record *wired_at(const WiredArray *array, size_t index) {
    index += array->oldest;
    return &array->records[index >= array->capacity ? index - array->capacity : index];
}

static inline void wired_drop_oldest(WiredArray *array, size_t count) {
    array->oldest = wired_at(array, count) - array->records;
    array->count -= count;
}

// The index of the first record at or after `clock`.
size_t wired_search(const WiredArray *array, uint64_t clock);
