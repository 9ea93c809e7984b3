// Applies the system calls that change an address space without a word from the kernel.
#include "src/record/scene/state.h"
#include "src/record/supervise/supervisor.h"

#include <sys/mman.h>
#include <sys/syscall.h>

static bool discards_pages(uint64_t advice) {
    return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_FREE ||
           advice == MADV_REMOVE;
}

void on_call(Scene *scene, const CallEvent *call) {
    Thread *thread = thread_of(scene, &call->event);
    Tracee *process = thread->process;
    uint64_t start = call->arguments[0], end = page_end(scene, start + call->arguments[1]);
    if (!process->row || start != page_start(scene, start) ||
        call->arguments[3] == INJECTED_CALL_TAG)
        return;
    if (call->number == SYS_munmap) {
        unmap_range(scene, process, start, end, GIVEN_BACK_MUNMAP);
    } else if (call->number == SYS_madvise && discards_pages((int)call->arguments[2])) {
        give_back(scene, process, start, end, GIVEN_BACK_MADVISE);
    } else if (call->number == SYS_mremap) {
        const Piece *piece = address_space_find(process->space, start);
        thread->remapping = piece ? piece->mapping : 0;
    }
}

static void on_mmap(Scene *scene, Tracee *process, const CallEvent *call) {
    uint64_t start = call->result, end = page_end(scene, start + call->arguments[1]);
    const Piece *piece = address_space_find(process->space, start);
    if (call->arguments[3] & MAP_FIXED)
        give_back(scene, process, start, end, GIVEN_BACK_MUNMAP);
    if (!piece || !(call->arguments[3] & MAP_ANONYMOUS))
        return;
    Mapping mapping = *scene_mapping(scene, piece->mapping);
    if (mapping.file || mapping.image)
        return;
    mapping = (Mapping){.traits = mapping.traits, .start = start, .end = end};
    if (call->registers.ip)
        mapping.creator = namer_stack(process->named, &call->registers, call->stack,
                                      call->event.size - sizeof *call)
                              .stack;
    map_range(scene, process, mapping, "[anon]", anonymous_space(mapping.traits));
}

// By the time that the call returns, another thread may have mapped the old range anew.
static void vacate(Scene *scene, Tracee *process, uint64_t start, uint64_t end, uint32_t mapping) {
    for (const Piece *piece; start < end && (piece = address_space_from(process->space, start)) &&
                             piece->start < end;) {
        uint64_t from = MAX(start, piece->start);
        start = MIN(end, piece->end);
        if (piece->mapping == mapping)
            unmap_range(scene, process, from, start, GIVEN_BACK_MREMAP);
    }
}

static void on_mremap(Scene *scene, Thread *thread, const CallEvent *call) {
    uint64_t old = call->arguments[0], old_end = page_end(scene, old + call->arguments[1]);
    if (!thread->remapping)
        return;
    Mapping mapping = part_of(scene, thread->remapping, old, old_end);
    mapping.start = call->result;
    mapping.end = page_end(scene, mapping.start + call->arguments[2]);
    if (mapping.start != old)
        mapping.image = mapping.bias = 0;
    if (!(call->arguments[3] & MREMAP_DONTUNMAP))
        vacate(scene, thread->process, mapping.start == old ? mapping.end : old, old_end,
               thread->remapping);
    map_range(scene, thread->process, mapping, NULL, 0);
    thread->remapping = 0;
}

static void on_brk(Scene *scene, Tracee *process, const CallEvent *call) {
    uint64_t end = page_end(scene, call->result);
    if (!process->heap_start && !call->arguments[0])
        process->heap_start = end;
    for (const Piece *piece; (piece = address_space_find(process->space, end)) &&
                             mapping_space(scene, piece->mapping) == SPACE_HEAP;) {
        uint64_t start = end;
        unmap_range(scene, process, start, end = piece->end, GIVEN_BACK_BRK);
    }
}

void on_return(Scene *scene, const CallEvent *call) {
    Thread *thread = thread_of(scene, &call->event);
    if (!thread->process->row || call->result < 0)
        return;
    if (call->number == SYS_mmap)
        on_mmap(scene, thread->process, call);
    else if (call->number == SYS_mremap)
        on_mremap(scene, thread, call);
    else if (call->number == SYS_brk)
        on_brk(scene, thread->process, call);
}
