// The kernel says nothing of munmap and mremap. Where those calls are not seen, a fault may lie in
// no known mapping, or in a file's that has since given way to moved anonymous memory. The recorder
// runs a little behind the program, so /proc/PID/maps shows it the future: a file mapping that is
// still there was there at the fault. Whatever that does not confirm is flagged as inferred.
#include "src/record/clock.h"
#include "src/record/scene/state.h"

enum {
    LOOK_REST = 20,        // a slow look is followed by this many times its cost without one
    STACK_REACH = 1 << 20, // how far below sp a fault may be and still grow the stack
    LOWEST_MAPPING = 1 << 16,
    TELLING_RUN = 4,
    STAT_START_BRK = 47,
};

// The kernel starts the heap up to this far above the executable or, for a static PIE, above the
// place where other PIEs are loaded.
static const uint64_t HEAP_REACH = (1 << 30) + (32 << 20), PIE_BASE = 0x555555554000;

bool begins_heap(Tracee *process, Mapping *mapping) {
    if (process->heap_start)
        return mapping->start == process->heap_start;
    if (mapping->traits != (MAPPING_READ | MAPPING_WRITE) || !process->executable_end ||
        (mapping->start - process->executable_end > HEAP_REACH &&
         mapping->start - PIE_BASE > HEAP_REACH))
        return false;
    if (proc_stat_number(process->pid, STAT_START_BRK) != mapping->start)
        mapping->traits |= MAPPING_INFERRED;
    return true;
}

static int compare_with_range(const void *range, const void *address) {
    const ProcMapping *mapping = range;
    uint64_t sought = *(const uint64_t *)address;
    return (sought < mapping->start) - (sought >= mapping->end);
}

// What lay at the address some time after the event; NULL if nothing did, or if that is unknown.
static const ProcMapping *look_after(Tracee *process, const Event *event, uint64_t address) {
    Look *look = &process->look;
    bool is_resting = look->cost > MILLISECOND && event->time < look->time + LOOK_REST * look->cost;
    if (look->time < event->time && !is_resting) {
        if (look->mappings)
            g_array_unref(look->mappings);
        look->time = clock_now();
        look->mappings = proc_mappings(process->pid);
        look->cost = clock_now() - look->time;
    }
    unsigned index;
    if (!look->mappings || look->time < event->time ||
        !g_array_binary_search(look->mappings, &address, compare_with_range, &index))
        return NULL;
    return &g_array_index(look->mappings, ProcMapping, index);
}

static bool still_holds(const Scene *scene, Tracee *process, const SampleEvent *fault,
                        const Mapping *mapping) {
    const ProcMapping *seen = look_after(process, &fault->event, fault->address);
    const KnownFile *file = scene->files->pdata[mapping->file];
    return seen && seen->inode == file->inode &&
           seen->start - seen->offset == mapping->start - mapping->offset;
}

// Fault-around maps a file's neighbouring pages, so a run of faults on them shows that it is gone.
static bool defies_fault_around(const Scene *scene, const Thread *thread, const Mapping *mapping) {
    return thread->fault.run >= TELLING_RUN && !(mapping->traits & MAPPING_WRITE) &&
           tables_info(scene->tables)->level == LEVEL_FAULTS;
}

// Returns false if the file is taken to be gone, and then removes the piece.
static bool judge_file(Scene *scene, Thread *thread, const SampleEvent *fault, Piece piece,
                       uint32_t *flags) {
    Tracee *process = thread->process;
    Look *look = &process->look;
    const Mapping *mapping = scene_mapping(scene, piece.mapping);
    bool is_past_doom =
        look->doomed.mapping == piece.mapping && fault->event.time > look->doom_time;
    if (!is_past_doom && still_holds(scene, process, fault, mapping))
        return true;
    if (is_past_doom || defies_fault_around(scene, thread, mapping)) {
        unmap_range(scene, process, piece.start, piece.end, GIVEN_BACK_MUNMAP);
        return false;
    }
    bool was_seen_gone = look->mappings && look->time >= fault->event.time;
    if (was_seen_gone && look->doomed.mapping != piece.mapping) {
        look->doomed = piece;
        look->doom_time = look->time;
    }
    // A program's own code and data are not in doubt just because it has ended or called exec.
    const ProcMapping *seen = look_after(process, &fault->event, fault->address);
    if (!mapping->image || (seen && !seen->inode))
        *flags |= FLAG_INFERRED;
    return true;
}

static uint32_t fill_hole(Scene *scene, Tracee *process, const SampleEvent *fault) {
    uint64_t page = page_start(scene, fault->address);
    const Piece *above = address_space_from(process->space, page);
    const Piece *below = address_space_below(process->space, page);
    // The kernel reports a stack's growth only after the fault that causes it.
    if (above && mapping_space(scene, above->mapping) == SPACE_STACK &&
        page + STACK_REACH >= MIN(fault->registers.sp, above->start)) {
        Mapping grown = *scene_mapping(scene, above->mapping);
        grown.start = page;
        return map_range(scene, process, grown, NULL, 0);
    }

    const ProcMapping *seen = look_after(process, &fault->event, fault->address);
    if (seen) {
        Sighting sighting = sighting_in_proc(seen);
        sighting.start = MAX(seen->start, below ? below->end : 0);
        sighting.end = MIN(seen->end, above ? above->start : UINT64_MAX);
        sighting.offset += sighting.start - seen->start;
        sighting.traits |= MAPPING_INFERRED;
        map_sighting(scene, process, sighting);
        return address_space_find(process->space, page)->mapping;
    }
    if (process->calls_shown || !above || page < LOWEST_MAPPING) {
        Mapping nothing = {process->row,
                           tables_intern_region(scene->tables, "[unmapped]", SPACE_ANON),
                           .start = page, .end = page_end(scene, page + 1)};
        return tables_intern(scene->tables, TABLE_MAPPINGS, &nothing);
    }
    // Nearly all that mremap moves is a growing block of malloc's.
    Mapping moved = {.traits = MAPPING_READ | MAPPING_WRITE | MAPPING_INFERRED,
                     .start = page,
                     .end = above->start};
    return map_range(scene, process, moved, "[anon]", SPACE_ANON);
}

uint32_t mapping_of_fault(Scene *scene, Thread *thread, const SampleEvent *fault, uint32_t *flags) {
    Tracee *process = thread->process;
    const Piece *piece = address_space_find(process->space, fault->address);
    uint32_t mapping = piece ? piece->mapping : 0;
    if (piece && !process->calls_shown && scene_mapping(scene, mapping)->file &&
        !judge_file(scene, thread, fault, *piece, flags))
        mapping = 0;
    if (!mapping)
        mapping = fill_hole(scene, process, fault);
    if (scene_mapping(scene, mapping)->traits & MAPPING_INFERRED)
        *flags |= FLAG_INFERRED;
    return mapping;
}
