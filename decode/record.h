// The vocabulary of a record. Every number here is stored in trace files: append, never renumber.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    EVENT_IN,     // a page came in
    EVENT_OUT,    // a page left memory
    EVENT_SAMPLE, // a tick of the CPU clock
    EVENT_ENTER,  // a function was called
    EVENT_EXIT,   // a function returned
    EVENT_SLEEP,  // a thread left the CPU
    EVENT_WAKE,   // a thread got the CPU back
    EVENT_COUNT,
} EventKind;

// A record's flags hold its EventKind in the low bits, and these above.
enum {
    EVENT_MASK = 0xf,
    FLAG_OUT = 1 << 4,   // the page left memory
    FLAG_ASYN = 1 << 5,  // nobody faulted on it
    FLAG_TRAN = 1 << 6,  // copy-on-write
    FLAG_SCAV = 1 << 7,  // a garbage collector took the fault
    FLAG_SWCH = 1 << 8,  // the previous record came from another thread
    FLAG_MAJ = 1 << 9,   // the fault waited for a disk
    FLAG_EXEC = 1 << 10, // an instruction fetch
    FLAG_WRITE = 1 << 11,
    FLAG_KERN = 1 << 12, // taken inside a system call
    FLAG_REF = 1 << 13,  // only tracing caused it
    FLAG_HUGE = 1 << 14,
    FLAG_LAST_NAMED = FLAG_HUGE,
    // The rest are facts for reports to explain, and are not listed among a record's flags.
    FLAG_INFERRED = 1 << 15, // the region's name is the likeliest, not a certain one
    FLAG_PRIVATE = 1 << 16,  // the page belongs to the address space, not to a file
    FLAG_RETURNED = 1 << 17, // the page was evicted or swapped out since its last use
    RETAKEN_SHIFT = 18,      // three bits of GivenBack
    RETAKEN_MASK = 7 << RETAKEN_SHIFT,
    FLAG_BITS = 22,
};

// How an anonymous page that faults again had been given back.
typedef enum {
    GIVEN_BACK_NEVER,
    GIVEN_BACK_SOMEHOW, // system calls were not watched
    GIVEN_BACK_MUNMAP,
    GIVEN_BACK_BRK,
    GIVEN_BACK_MADVISE,
    GIVEN_BACK_MREMAP,
} GivenBack;

typedef enum {
    SPACE_ANON,
    SPACE_TEXT,
    SPACE_RODATA,
    SPACE_DATA,
    SPACE_BSS,
    SPACE_HEAP,
    SPACE_STACK,
    SPACE_FILE,
    SPACE_SHARED,
    SPACE_JIT,
    SPACE_KERNEL,
    SPACE_COUNT,
} Space;

typedef enum { LEVEL_FAULTS, LEVEL_TOUCHES, LEVEL_REFERENCES, LEVEL_IMPORTED, LEVEL_COUNT } Level;
typedef enum { STACKS_NONE, STACKS_CALLER, STACKS_FULL, STACKS_COUNT } StackMode;

// Each list ends with NULL. flag_names[i] names FLAG_OUT << i.
extern const char *const event_names[], *const flag_names[], *const space_names[];
extern const char *const level_names[], *const stack_mode_names[];

static inline EventKind flags_event(uint32_t flags) {
    return flags & EVENT_MASK;
}

static inline GivenBack flags_given_back(uint32_t flags) {
    return (flags & RETAKEN_MASK) >> RETAKEN_SHIFT;
}

// Whether the record belongs to the reference string: a page-in that somebody faulted on.
static inline bool flags_is_reference(uint32_t flags) {
    return (flags & (EVENT_MASK | FLAG_ASYN)) == EVENT_IN;
}

static inline bool flags_has_page(uint32_t flags) {
    return flags_event(flags) <= EVENT_OUT;
}
