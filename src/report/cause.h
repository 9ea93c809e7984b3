// Why a page-in happened. Each has exactly one cause.
#pragma once

#include "decode/trace.h"

typedef enum {
    CAUSE_FIRST_TOUCH,
    CAUSE_FILE_READ,
    CAUSE_FILE_CACHED,
    CAUSE_COPY,
    CAUSE_SWAP_IN,
    CAUSE_EVICTED,
    CAUSE_TRACING,
    CAUSE_REPEAT,
    CAUSE_GIVEN_BACK, // then one for each GivenBack that names a call, in that order
    CAUSE_MUNMAP,
    CAUSE_BRK,
    CAUSE_MADVISE,
    CAUSE_MREMAP,
    CAUSE_COUNT,
} Cause;

typedef struct {
    const char *name, *meaning;
    const char *remedy; // or NULL
} CauseText;

extern const CauseText cause_texts[CAUSE_COUNT];
// Or NULL. `by_malloc`: whether it was malloc that gave the memory back.
const char *cause_remedy(Cause cause, bool by_malloc);

// `is_repeat`: whether the page has come in before.
static inline Cause cause_of(uint32_t flags, const Mapping *mapping, bool is_repeat) {
    if (flags_given_back(flags))
        return CAUSE_GIVEN_BACK + flags_given_back(flags) - GIVEN_BACK_SOMEHOW;
    if (flags & FLAG_REF && !(flags & (FLAG_TRAN | FLAG_RETURNED)))
        return CAUSE_TRACING;
    if (flags & FLAG_RETURNED)
        return flags & FLAG_PRIVATE || !mapping->file ? CAUSE_SWAP_IN : CAUSE_EVICTED;
    if (flags & FLAG_MAJ)
        return mapping->file ? CAUSE_FILE_READ : CAUSE_SWAP_IN;
    if (flags & FLAG_TRAN)
        return CAUSE_COPY;
    if (mapping->file)
        return CAUSE_FILE_CACHED;
    return is_repeat ? CAUSE_REPEAT : CAUSE_FIRST_TOUCH;
}

// Minor faults are not timed, but a thread that does little else shows their cost in nanoseconds by
// how fast it takes them. Gives 0 if no thread did that.
bool estimate_minor_cost(Trace *trace, uint64_t *cost, GError **error);
