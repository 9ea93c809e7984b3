// How to get from the registers at one instruction to those of its caller. A recipe is worked out
// once, through libunwind, and then followed for every sample in a few nanoseconds.
#pragma once

#include "decode/cpu.h"
#include "decode/elf/eh_frame.h"

#include <string.h>

enum { MAX_LOADS = 4 };

// What a term starts from: nothing, a register, or the word that an earlier load fetched.
enum { BASE_ZERO, BASE_SP, BASE_BP, BASE_BX, BASE_LOADED, BASE_COUNT = BASE_LOADED + MAX_LOADS };

typedef struct {
    uint32_t base;
    int32_t offset;
} Term;

// All zeros where the stack ends, or nothing is known of the caller.
typedef struct {
    Term loads[MAX_LOADS]; // the addresses of stack words
    Term ip, sp, bp, bx;
    uint8_t load_count;
    bool is_signal_frame; // the new ip is an interrupted instruction, not a return address
} Recipe;

typedef struct Unwinder Unwinder;

Unwinder *unwinder_new(void);
void unwinder_free(Unwinder *unwinder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unwinder, unwinder_free)

Recipe unwinder_recipe(Unwinder *unwinder, ElfFile *file, EhFrame *table, uint64_t address);
// For a frame that holds `size` bytes below its return address.
Recipe recipe_for_frame_size(int32_t size);

static inline bool recipe_has_caller(const Recipe *recipe) {
    return recipe->load_count;
}

typedef struct {
    const uint8_t *bytes;
    uint64_t address, size;
    uint64_t wanted; // the end of the highest word asked for so far, even if beyond `size`
} StackCopy;

// No thread's frames reach further than this, so an address beyond is on another stack.
enum { MAX_STACK_REACH = 1 << 23 };

// Moves `registers` to the caller. False if there is none, or the copy does not hold it.
static inline bool recipe_follow(const Recipe *recipe, Registers *registers, StackCopy *stack) {
    uint64_t bases[BASE_COUNT] = {0, registers->sp, registers->bp, registers->bx};
    for (unsigned i = 0; i < recipe->load_count; i++) {
        uint64_t at = bases[recipe->loads[i].base] + recipe->loads[i].offset - stack->address;
        if (at > MAX_STACK_REACH)
            return false;
        stack->wanted = MAX(stack->wanted, at + sizeof *bases);
        if (at + sizeof *bases > stack->size)
            return false;
        memcpy(&bases[BASE_LOADED + i], stack->bytes + at, sizeof *bases);
    }
    uint64_t sp = bases[recipe->sp.base] + recipe->sp.offset;
    if (sp <= registers->sp && !recipe->is_signal_frame)
        return false;
    *registers = (Registers){
        .ip = bases[recipe->ip.base] + recipe->ip.offset,
        .sp = sp,
        .bp = bases[recipe->bp.base] + recipe->bp.offset,
        .bx = bases[recipe->bx.base] + recipe->bx.offset,
    };
    return true;
}
