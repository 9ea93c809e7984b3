// Gives each range of a process's addresses its region and space.
#include "src/record/scene/state.h"

#include <string.h>

enum { PROTECTION = MAPPING_READ | MAPPING_WRITE | MAPPING_EXEC };

Space mapping_space(const Scene *scene, uint32_t mapping) {
    return tables_region(scene->tables, scene_mapping(scene, mapping)->region)->space;
}

static bool overlaps(uint64_t start, uint64_t end, uint64_t other_start, uint64_t other_end) {
    return start < other_end && other_start < end;
}

static void set_pieces(Scene *scene, Tracee *process, uint64_t start, uint64_t end, uint32_t id) {
    bool changes_code = scene_mapping(scene, id)->traits & MAPPING_EXEC;
    for (const Piece *piece = address_space_from(process->space, start);
         piece && piece->start < end && !changes_code;
         piece = address_space_from(process->space, piece->end))
        changes_code = scene_mapping(scene, piece->mapping)->traits & MAPPING_EXEC;
    address_space_set(process->space, start, end, id);
    if (changes_code)
        namer_code_changed(process->named);

    Mapping *known = &process->latest_anonymous;
    const Mapping *mapping = scene_mapping(scene, id);
    if (overlaps(start, end, known->start, known->end) &&
        (mapping->file || !id || mapping->traits != known->traits))
        *known = (Mapping){0};
    if (overlaps(start, end, process->look.doomed.start, process->look.doomed.end))
        process->look.doomed = (Piece){0};
}

uint32_t map_range(Scene *scene, Tracee *process, Mapping mapping, const char *name, Space space) {
    mapping.process = process->row;
    if (name)
        mapping.region = tables_intern_region(scene->tables, name, space);
    uint32_t id = tables_intern(scene->tables, TABLE_MAPPINGS, &mapping);
    set_pieces(scene, process, mapping.start, mapping.end, id);
    if (mapping.file)
        sweeps_watch(scene, scene->files->pdata[mapping.file], id);
    return id;
}

static void mark_given_back(void *how, G_GNUC_UNUSED uint64_t first, uint32_t *cells,
                            size_t count) {
    uint32_t mark = PAGE_TOUCHED | *(GivenBack *)how << PAGE_GIVEN_BACK_SHIFT;
    for (size_t i = 0; i < count; i++)
        if (cells[i] & PAGE_PRIVATE)
            cells[i] = mark;
        else if (!(cells[i] >> PAGE_GIVEN_BACK_SHIFT & 7))
            cells[i] = 0;
}

typedef struct {
    Tables *tables;
    Release run;
} Releasing;

static void note_releases(void *context, uint64_t first, uint32_t *cells, size_t count) {
    Releasing *releasing = context;
    Release *run = &releasing->run;
    for (size_t i = 0; i < count; i += MAX(run->count, 1)) {
        run->first = first + i;
        run->count = 0;
        while (run->count < MIN(count - i, MAX_RELEASE) && cells[i + run->count] & PAGE_PRIVATE)
            run->count++;
        if (run->count)
            tables_add(releasing->tables, TABLE_RELEASES, run);
    }
}

void give_back(Scene *scene, Tracee *process, uint64_t start, uint64_t end, GivenBack how) {
    if (tables_info(scene->tables)->traits & TRAIT_ANON_REUSE)
        page_array_visit(&process->pages, start >> scene->page_shift, end >> scene->page_shift,
                         note_releases,
                         &(Releasing){scene->tables, {process->row, .time = scene->now}});
    page_array_visit(&process->pages, start >> scene->page_shift, end >> scene->page_shift,
                     mark_given_back, &how);
}

void unmap_range(Scene *scene, Tracee *process, uint64_t start, uint64_t end, GivenBack how) {
    give_back(scene, process, start, end, how);
    set_pieces(scene, process, start, end, 0);
    labels_remove(process, start, end);
}

Mapping part_of(const Scene *scene, uint32_t id, uint64_t start, uint64_t end) {
    Mapping part = *scene_mapping(scene, id);
    part.offset = mapping_offset_of(&part, start);
    part.start = start;
    part.end = end;
    return part;
}

static bool is_plain_anonymous(const Scene *scene, uint32_t id) {
    const Mapping *mapping = scene_mapping(scene, id);
    Space space = mapping_space(scene, id);
    return !mapping->file && !(mapping->traits & MAPPING_INFERRED) &&
           (space == SPACE_ANON || space == SPACE_JIT || space == SPACE_STACK);
}

Space anonymous_space(uint32_t traits) {
    return traits & MAPPING_EXEC ? SPACE_JIT : SPACE_ANON;
}

// The kernel reports a new anonymous mapping merged with its neighbours, which keep what is known
// of them: who mapped them, and whose stack they are.
static void merge_anonymous(Scene *scene, Tracee *process, const Mapping *whole, uint64_t start,
                            uint64_t end) {
    for (uint64_t next; start < end; start = next) {
        const Piece *piece = address_space_from(process->space, start);
        bool covers = piece && piece->start <= start;
        next = !piece ? end : MIN(end, covers ? piece->end : piece->start);
        Mapping part = {.start = start, .end = next};
        if (covers && is_plain_anonymous(scene, piece->mapping)) {
            part = part_of(scene, piece->mapping, start, next);
            if (part.traits == whole->traits)
                continue;
        } else if (covers && scene_mapping(scene, piece->mapping)->file) {
            give_back(scene, process, start, next, GIVEN_BACK_MUNMAP);
        }
        part.traits = whole->traits;
        map_range(scene, process, part, "[anon]", anonymous_space(part.traits));
    }
}

static void map_anonymous(Scene *scene, Tracee *process, Mapping mapping) {
    // Skipping what the last report covered keeps a run of adjacent mappings from costing n
    // squared.
    Mapping known = process->latest_anonymous;
    if (known.traits == mapping.traits && mapping.start <= known.start &&
        known.end <= mapping.end && known.end) {
        merge_anonymous(scene, process, &mapping, mapping.start, known.start);
        merge_anonymous(scene, process, &mapping, known.end, mapping.end);
    } else {
        merge_anonymous(scene, process, &mapping, mapping.start, mapping.end);
    }
    process->latest_anonymous = mapping;
}

static const char *file_path(const Scene *scene, uint32_t file) {
    return tables_string(scene->tables, tables_file(scene->tables, file)->path);
}

static void map_without_file(Scene *scene, Tracee *process, Mapping mapping, const char *name) {
    Mapping bss = mapping;
    if (namer_place(process->named, &bss) == SPACE_BSS) {
        map_range(scene, process, bss, file_path(scene, bss.image), SPACE_BSS);
        if (bss.image == process->executable)
            process->executable_end = MAX(process->executable_end, bss.end);
        if ((mapping.start = bss.end) == mapping.end)
            return;
    }
    if (!strcmp(name, "[heap]") || (!*name && begins_heap(process, &mapping))) {
        process->heap_start = process->heap_start ? process->heap_start : mapping.start;
        mapping.offset = mapping.start - MIN(process->heap_start, mapping.start);
        map_range(scene, process, mapping, "[heap]", SPACE_HEAP);
    } else if (!*name) {
        map_anonymous(scene, process, mapping);
    } else {
        Space space = !strcmp(name, "[stack]")           ? SPACE_STACK
                      : g_str_has_prefix(name, "[anon:") ? anonymous_space(mapping.traits)
                                                         : SPACE_KERNEL;
        map_range(scene, process, mapping, name, space);
    }
}

static bool has_same_pages(const Mapping *old, const Mapping *new) {
    return old->file == new->file && old->start - old->offset == new->start - new->offset;
}

static void map_file(Scene *scene, Tracee *process, Mapping mapping, const char *path) {
    for (const Piece *piece = address_space_from(process->space, mapping.start);
         piece && piece->start < mapping.end;
         piece = address_space_from(process->space, piece->end)) {
        const Mapping *old = scene_mapping(scene, piece->mapping);
        if (!has_same_pages(old, &mapping))
            give_back(scene, process, MAX(piece->start, mapping.start),
                      MIN(piece->end, mapping.end), GIVEN_BACK_MUNMAP);
        // The supervisor maps such a range again privately, as it cannot watch a shared one.
        else if (!(mapping.traits & MAPPING_WRITE) && tables_info(scene->tables)->level)
            mapping.traits |= old->traits & MAPPING_SHARED;
    }
    Space space =
        mapping.traits & MAPPING_SHARED ? SPACE_SHARED : namer_place(process->named, &mapping);
    map_range(scene, process, mapping, strcmp(path, "/dev/zero") ? path : "[anon]", space);
    if (mapping.file == process->executable && mapping.image)
        process->executable_end = MAX(process->executable_end, mapping.end);
    if (scene->steps && space == SPACE_TEXT)
        process->is_instrumented |=
            namer_is_instrumented(scene->namer, mapping.file, mapping.file == process->executable);
}

void map_sighting(Scene *scene, Tracee *process, Sighting sighting) {
    Mapping mapping = {.traits = sighting.traits, .start = sighting.start, .end = sighting.end};
    if (!sighting.key.inode) {
        map_without_file(scene, process, mapping, sighting.path);
        return;
    }
    // Our own buffer is no file of the program's.
    if (scene->steps && g_str_has_prefix(sighting.path, "/memfd:" STEP_POOL_PREFIX)) {
        process->has_pool = true;
        map_range(scene, process, mapping, "[ptrace]", SPACE_SHARED);
        return;
    }
    static const char deleted[] = " (deleted)";
    size_t cut = g_str_has_suffix(sighting.path, deleted) ? strlen(deleted) : 0;
    g_autofree char *path = g_strndup(sighting.path, strlen(sighting.path) - cut);
    sighting.path = path;
    mapping.file = file_of(scene, process->pid, &sighting)->row;
    mapping.offset = sighting.offset;
    if (process->awaits_executable) {
        process->awaits_executable = process->is_forked = false;
        process->executable = mapping.file;
        Process *row = tables_change(scene->tables, TABLE_PROCESSES, process->row);
        if (!row->command)
            row->command = tables_file(scene->tables, mapping.file)->path;
    }
    map_file(scene, process, mapping, path);
}

Sighting sighting_in_proc(const ProcMapping *seen) {
    return (Sighting){seen->start,
                      seen->end,
                      seen->offset,
                      {seen->device, seen->inode},
                      .traits = seen->traits,
                      .path = seen->path};
}

void map_from_proc(Scene *scene, Tracee *process) {
    g_autoptr(GArray) mappings = proc_mappings(process->pid);
    for (unsigned i = 0; mappings && i < mappings->len; i++)
        map_sighting(scene, process, sighting_in_proc(&g_array_index(mappings, ProcMapping, i)));
}

// The device that the kernel reports for a mapping is not always the one that stat gives.
static bool is_own_executable(const Scene *scene, const MapEvent *map) {
    struct stat status;
    return map->inode == scene->own_executable.inode &&
           (map->device == scene->own_executable.device ||
            (!stat(map->path, &status) && status.st_dev == scene->own_executable.device));
}

void on_map(Scene *scene, const MapEvent *map) {
    Tracee *process = thread_of(scene, &map->event)->process;
    if (process->row && process->row != scene->command_row && process->awaits_executable &&
        is_own_executable(scene, map))
        tracee_hide(scene, process);
    if (process->row)
        map_sighting(scene, process,
                     (Sighting){map->start,
                                map->end,
                                map->offset,
                                {map->device, map->inode},
                                map->generation,
                                map->traits,
                                map->path});
}

// A runtime may keep its stacks in its heap, so only a mapping above a guard counts as a stack.
void name_thread_stack(Scene *scene, Thread *thread, uint64_t sp) {
    AddressSpace *space = thread->process->space;
    const Piece *piece = address_space_find(space, sp);
    const Piece *below = piece ? address_space_below(space, piece->start) : NULL;
    thread->has_stack_name = true;
    if (!below || below->end != piece->start || !is_plain_anonymous(scene, piece->mapping) ||
        scene_mapping(scene, below->mapping)->traits & PROTECTION)
        return;
    g_autofree char *name = g_strdup_printf("[stack:%d]", thread->tid);
    thread->stack =
        map_range(scene, thread->process, part_of(scene, piece->mapping, piece->start, piece->end),
                  name, SPACE_STACK);
}

void unname_thread_stack(Scene *scene, Thread *thread) {
    uint64_t start = scene_mapping(scene, thread->stack)->start;
    const Piece *piece = address_space_find(thread->process->space, start);
    if (piece && piece->mapping == thread->stack)
        map_range(scene, thread->process, part_of(scene, piece->mapping, piece->start, piece->end),
                  "[anon]", SPACE_ANON);
}
