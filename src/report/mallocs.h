// Which mappings are malloc's: its tunables help with those alone.
#pragma once

#include "decode/tables.h"

typedef struct {
    bool *stacks;   // by id: whether it is inside malloc
    bool *mappings; // by id: the answer, once every page-in has been noted
} Mallocs;

Mallocs mallocs_new(const Tables *tables);
void mallocs_clear(Mallocs *mallocs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mallocs, mallocs_clear)

// malloc touches each block that it maps, to write a header.
static inline void mallocs_note(Mallocs *mallocs, uint32_t mapping, uint32_t stack) {
    mallocs->mappings[mapping] |= mallocs->stacks[stack];
}

// Without stacks there is no telling, and malloc is the likelier.
static inline bool mallocs_may_own(const Mallocs *mallocs, const Info *info, uint32_t mapping) {
    return mallocs->mappings[mapping] || info->stacks == STACKS_NONE;
}
