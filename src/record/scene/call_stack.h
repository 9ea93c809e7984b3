// A thread's stack of instrumented calls, for the files that keep it and use it.
#pragma once

#include "src/record/scene/state.h"

// A distance that is surely on one stack.
enum { NEARBY = 4096 };

typedef struct {
    uint64_t address, base, entered;
    uint32_t site, outer, frame, stack, mapping;
    StringId host;
    int32_t to_base;
    bool is_from_bp, is_exact;
} Call;

struct CallStack {
    Call *calls;
    uint32_t depth, room;
    uint32_t known; // the calls from `depth` up to this have ended, and may well come again
    uint64_t epoch; // of the code in which they were
    bool is_asleep, is_waiting; // the second: for the recorder
};

static inline Call *top_of(const CallStack *stack) {
    return stack && stack->depth ? &stack->calls[stack->depth - 1] : NULL;
}

static inline Record record_of(const Scene *scene, const Thread *thread, const Call *call,
                               uint32_t flags) {
    return record_make(scene->now, call->address, flags, thread->row, call->stack, call->mapping);
}

// A signal's handler or a coroutine may have a stack of its own, anywhere.
static inline bool are_on_one_stack(const Thread *thread, uint64_t low, uint64_t high) {
    AddressSpace *space = thread->process->space;
    return high - low < NEARBY ||
           address_space_find(space, low - 1) == address_space_find(space, high - 1);
}

static inline bool is_abandoned(const Thread *thread, const Call *call, uint64_t sp) {
    return call && G_UNLIKELY(call->base <= sp) && are_on_one_stack(thread, call->base, sp);
}

// steps.c: ends the calls whose frames lie below `sp`.
void leave_abandoned(Scene *scene, const Thread *thread, uint64_t sp);
// call_states.c: says whether time from now on is the call's own, asleep or awake, or is not to be
// counted.
void record_call_state(Scene *scene, const Thread *thread);
