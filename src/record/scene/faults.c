// Turns a fault into a record: what the page's past says of it, and who took it.
#include "src/record/cpu.h"
#include "src/record/scene/state.h"

// Two threads that reach a fresh page together both fault on it.
enum { TICK_SHIFT = 20, TOGETHER_TICKS = 2 };

static uint32_t toucher_stamp(const Scene *scene, const Thread *thread) {
    return (uint32_t)(scene->now >> TICK_SHIFT << 8 | (thread->row & 0xff)) << PAGE_TOUCHER_SHIFT;
}

static bool touched_together(uint32_t stamp, uint32_t state) {
    uint16_t ticks = (stamp >> 16) - (state >> 16);
    return state & PAGE_TOUCHED && (uint8_t)((stamp ^ state) >> PAGE_TOUCHER_SHIFT) &&
           ticks <= TOGETHER_TICKS;
}

// Why a private page that is not present faults, given its PAGE_* state.
static uint32_t private_history(const Scene *scene, const Tracee *process, uint32_t state,
                                uint32_t stamp) {
    GivenBack how = state >> PAGE_GIVEN_BACK_SHIFT & 7;
    if (how)
        return how << RETAKEN_SHIFT;
    if (state & PAGE_SWAPPED)
        return FLAG_RETURNED;
    if (!(state & PAGE_TOUCHED) || touched_together(stamp, state))
        return 0;
    if (tables_info(scene->tables)->traits & TRAIT_ANON_REUSE)
        return FLAG_REF;
    return process->calls_shown ? 0 : GIVEN_BACK_SOMEHOW << RETAKEN_SHIFT;
}

static uint32_t file_history(Scene *scene, const Tracee *process, const Mapping *mapping,
                             uint64_t address, uint32_t state, uint32_t stamp) {
    KnownFile *file = scene->files->pdata[mapping->file];
    uint64_t page = mapping_offset_of(mapping, address) >> scene->page_shift;
    if (page < file->residency.pages) {
        uint8_t cached = file->pages[page];
        file->pages[page] = (cached & CACHED) | CACHED_FAULTED;
        if (cached & CACHED_EVICTED)
            return FLAG_RETURNED;
    }
    bool was_mapped = (state & ((1 << PAGE_TOUCHER_SHIFT) - 1)) == PAGE_TOUCHED;
    if (tables_info(scene->tables)->level == LEVEL_REFERENCES)
        return was_mapped ? FLAG_REF : 0;
    // If no call took the page away, the kernel did, even though no sweep caught it gone.
    return was_mapped && process->calls_shown && !touched_together(stamp, state) ? FLAG_RETURNED
                                                                                 : 0;
}

static uint32_t page_flags(Scene *scene, const Thread *thread, const Mapping *mapping,
                           const SampleEvent *fault) {
    uint32_t *state = page_array_cell(&thread->process->pages, fault->address >> scene->page_shift);
    uint32_t stamp = toucher_stamp(scene, thread);
    bool is_present = fault->event.detail & SAMPLE_PRESENT;
    uint32_t flags = !mapping->file || *state & PAGE_PRIVATE ? FLAG_PRIVATE : 0;
    // A writable page that is present faults only when it is written while write-protected.
    if (is_present && mapping->traits & MAPPING_WRITE && !touched_together(stamp, *state))
        flags |= FLAG_WRITE | (mapping->traits & MAPPING_SHARED ? 0 : FLAG_TRAN | FLAG_PRIVATE);
    else if (!is_present && flags & FLAG_PRIVATE)
        flags |= private_history(scene, thread->process, *state, stamp);
    else if (!is_present)
        flags |= file_history(scene, thread->process, mapping, fault->address, *state, stamp);
    // A fault on a guard page brings nothing in.
    if (mapping->traits & MAPPING_READ)
        *state = stamp | PAGE_TOUCHED | (flags & FLAG_PRIVATE ? PAGE_PRIVATE : 0);
    return flags;
}

static uint32_t access_flags(const Mapping *mapping, const SampleEvent *fault) {
    uint16_t detail = fault->event.detail;
    bool is_fetch = !(detail & SAMPLE_IN_KERNEL) && mapping->traits & MAPPING_EXEC &&
                    fault->address - fault->registers.ip < MAX_INSTRUCTION_LENGTH;
    return (detail & SAMPLE_IN_KERNEL ? FLAG_KERN : 0) | (is_fetch ? FLAG_EXEC : 0) |
           (detail & SAMPLE_HUGE || mapping->traits & MAPPING_HUGE ? FLAG_HUGE : 0);
}

static NamedStack unwind(Scene *scene, const Thread *thread, const SampleEvent *fault) {
    // Until exec is done, the registers are those of the image before.
    if (!fault->registers.ip || !thread->has_run)
        return (NamedStack){0};
    size_t size = fault->event.size - sizeof *fault;
    NamedStack named = namer_stack(thread->process->named, &fault->registers, fault->stack, size);
    if (fault->event.detail & SAMPLE_STACK_DROPPED) {
        scene->counts.stacks_dropped += named.bytes_used != 0;
        return named;
    }
    scene->counts.stacks_cut_short += named.cut_short;
    if (scene->advised && fault->event.type == SAW_FAULT)
        scene->advised->type->stack_needed(scene->advised, fault, named.bytes_used,
                                           named.cut_short || named.bytes_used > size);
    return named;
}

NamedStack name_stack(Scene *scene, const Thread *thread, const SampleEvent *sample) {
    NamedStack named = unwind(scene, thread, sample);
    if (thread->calls)
        named.stack = stack_within_calls(scene, thread, named.stack, sample->registers.sp);
    return named;
}

bool is_in_sample(const Scene *scene, const Mapping *mapping, uint64_t address) {
    if (!mapping->file)
        return sample_includes(&scene->level, 0, address >> scene->page_shift);
    const KnownFile *file = scene->files->pdata[mapping->file];
    return sample_includes(&scene->level, file->inode,
                           mapping_offset_of(mapping, address) >> scene->page_shift);
}

// A fault's event comes before the kernel has chosen a page, so we look later at what it chose.
void check_page_size(Scene *scene, Thread *thread) {
    if (!thread->fault.is_open || !thread->fault.may_be_huge)
        return;
    thread->fault.may_be_huge = false;
    Tracee *process = thread->process;
    uint32_t *is_small =
        page_array_cell(&process->small_blocks, thread->fault.address >> HUGE_PAGE_SHIFT);
    *is_small = *is_small ||
                !pagemap_is_huge(tracee_pagemap(process), page_start(scene, thread->fault.address));
    if (!*is_small)
        store_amend(scene->store, (Amendment){thread->row, FLAG_HUGE, thread->fault.clock});
}

void on_fault(Scene *scene, const SampleEvent *fault) {
    scene->counts.faults++;
    Thread *thread = thread_of(scene, &fault->event);
    check_page_size(scene, thread);
    bool follows = thread->fault.is_open && fault->address >> scene->page_shift ==
                                                (thread->fault.address >> scene->page_shift) + 1;
    thread->fault.run = follows ? thread->fault.run + 1 : 0;
    thread->fault.is_open = thread->row && thread->process->role == ROLE_TRACED;
    if (!thread->fault.is_open)
        return;
    thread->has_run |= !(fault->event.detail & SAMPLE_IN_KERNEL);
    if (!thread->has_stack_name)
        name_thread_stack(scene, thread, fault->registers.sp);

    uint32_t flags = EVENT_IN;
    uint32_t id = mapping_of_fault(scene, thread, fault, &flags);
    id = labelled_address(scene, thread->process, id, fault->address);
    const Mapping *mapping = scene_mapping(scene, id);
    if (!(thread->fault.is_open = is_in_sample(scene, mapping, fault->address)))
        return;
    flags |= access_flags(mapping, fault) | page_flags(scene, thread, mapping, fault);
    if (!(thread->fault.is_open = is_recorded(thread)))
        return;
    NamedStack named = name_stack(scene, thread, fault);
    flags |= named.scavenger || thread->is_scavenger ? FLAG_SCAV : 0;
    thread->fault.address = fault->address;
    thread->fault.may_be_huge = !mapping->file && !(flags & FLAG_WRITE);
    // The kernel calls it major when it fetches a page that only we sent away.
    thread->fault.is_open = (~flags & (FLAG_REF | FLAG_PRIVATE)) != 0;
    thread->fault.clock = store_add(
        scene->store, record_make(scene->now, fault->address, flags, thread->row, named.stack, id));
}

void on_major_end(Scene *scene, const SampleEvent *end) {
    Thread *thread = thread_of(scene, &end->event);
    if (!thread->fault.is_open || thread->fault.address != end->address)
        return;
    thread->fault.is_open = false;
    uint32_t flags = FLAG_MAJ | (end->event.detail & SAMPLE_HUGE ? FLAG_HUGE : 0);
    store_amend(scene->store, (Amendment){thread->row, flags, thread->fault.clock,
                                          scene->now - thread->fault.clock});
}
