#include "src/record/scene/state.h"

enum { MAX_NOTES = 1000 };

Scene *scene_new(Tables *tables, Namer *namer, Store *store, const SupervisorOptions *level) {
    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){
        tables,
        namer,
        store,
        reads_new(tables),
        .level = *level,
        .page_shift = __builtin_ctz(tables_info(tables)->page_size),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tracee_free),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)scene_thread_free),
        .first_tasks = g_array_new(false, true, sizeof(uint32_t)),
        .files = g_ptr_array_new_with_free_func((GDestroyNotify)known_file_free),
        .swept = g_ptr_array_new(),
        .files_by_key = file_keys_new(NULL),
        .evicted = file_keys_new((GDestroyNotify)g_bytes_unref),
        .noted = g_hash_table_new(NULL, NULL),
    };
    struct stat own;
    if (!stat("/proc/self/exe", &own))
        scene->own_executable = (FileKey){own.st_dev, own.st_ino};
    return scene;
}

void scene_free(Scene *scene) {
    if (!scene)
        return;
    g_hash_table_unref(scene->processes);
    g_hash_table_unref(scene->threads);
    g_array_unref(scene->first_tasks);
    g_ptr_array_unref(scene->files);
    g_ptr_array_unref(scene->swept);
    g_hash_table_unref(scene->files_by_key);
    g_hash_table_unref(scene->evicted);
    g_hash_table_unref(scene->noted);
    reads_free(scene->reads);
    idmap_clear(&scene->call_stacks);
    idmap_clear(&scene->grafts);
    g_free(scene);
}

void scene_begin(Scene *scene, uint64_t origin) {
    scene->origin = origin;
}

void scene_advise(Scene *scene, Source *source) {
    bool wants_advice = source && source->type->stack_needed && tables_info(scene->tables)->stacks;
    scene->advised = wants_advice ? source : NULL;
}

void scene_follow_calls(Scene *scene, StepLog *steps) {
    scene->steps = steps;
}

const SceneCounts *scene_counts(const Scene *scene) {
    return &scene->counts;
}

bool scene_knows(const Scene *scene, pid_t pid) {
    return find_process(scene, pid);
}

static gboolean is_shown(G_GNUC_UNUSED void *pid, void *process, G_GNUC_UNUSED void *unused) {
    return ((const Tracee *)process)->role != ROLE_HIDDEN;
}

bool scene_has_only_hidden(const Scene *scene) {
    return !g_hash_table_find(scene->processes, is_shown, NULL);
}

void scene_note(Scene *scene, NoteKind kind, uint32_t process, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bool is_full = g_hash_table_size(scene->noted) >= MAX_NOTES;
    StringId id =
        tables_intern_string(scene->tables, is_full ? "Further notes were left out" : text);
    if (g_hash_table_add(scene->noted, GUINT_TO_POINTER(id)))
        tables_add(scene->tables, TABLE_NOTES, &(Note){kind, process, id, scene->now});
}

static void on_note(Scene *scene, const TextEvent *note) {
    const Tracee *process = find_process(scene, (pid_t)note->event.pid);
    if (!process || process->role != ROLE_HIDDEN)
        scene_note(scene, note->event.detail, process ? process->row : 0, "%s", note->text);
}

static void on_calls_shown(Scene *scene, const Event *event) {
    Tracee *process = find_process(scene, (pid_t)event->pid);
    if (!process)
        return;
    // What was missed may mislead for as long as the image lasts.
    process->calls_were_hidden |= event->type == SAW_CALLS_HIDDEN;
    process->calls_shown = !process->calls_were_hidden;
}

static void on_maps_lost(Scene *scene) {
    scene_note(scene, NOTE_INCOMPLETE, 0,
               "The kernel dropped news of mappings, processes or major faults, so some names and "
               "MAJ flags are missing");
    ((Info *)tables_change(scene->tables, TABLE_INFO, 0))->traits &= ~TRAIT_EXACT_MAPS;
    GHashTableIter all;
    g_hash_table_iter_init(&all, scene->processes);
    for (Tracee *process; g_hash_table_iter_next(&all, NULL, (void **)&process);) {
        process->calls_shown = false;
        process->calls_were_hidden = true;
    }
}

static void on_read(Scene *scene, const MapEvent *read) {
    const Tracee *process = find_process(scene, (pid_t)read->event.pid);
    if (!process || process->role != ROLE_TRACED)
        return;
    Sighting sighting = {.key = {read->device, read->inode}, .path = read->path};
    KnownFile *file = file_of(scene, process->pid, &sighting);
    file_let_go(file);
    reads_store(scene->reads, (Read){process->row, file->row, read->offset, read->end, scene->now});
}

static void on_mark(Scene *scene, const TextEvent *mark) {
    tables_add(scene->tables, TABLE_MARKS,
               &(Mark){tables_intern_string(scene->tables, mark->text), scene->now});
}

void scene_event(void *context, const Event *event) {
    Scene *scene = context;
    const void *body = event;
    if (scene->steps)
        take_steps(scene, event);
    scene_move_to(scene, event->time);
    scene->counts.latest = scene->now;
    // clang-format off
    switch ((EventType)event->type) {
    case SAW_FAULT: on_fault(scene, body); break;
    case SAW_MAJOR_END: on_major_end(scene, body); break;
    case SAW_MAP: on_map(scene, body); break;
    case SAW_CALL: on_call(scene, body); break;
    case SAW_RETURN: on_return(scene, body); break;
    case SAW_FORK: on_fork(scene, body); break;
    case SAW_EXEC: on_exec(scene, body); break;
    case SAW_RENAME: on_rename(scene, body); break;
    case SAW_EXIT: on_exit_of_thread(scene, event); break;
    case SAW_COMMAND: on_command(scene, body); break;
    case SAW_CALLS_SHOWN:
    case SAW_CALLS_HIDDEN: on_calls_shown(scene, event); break;
    case SAW_MAPS_LOST: on_maps_lost(scene); break;
    case SAW_NOTE: on_note(scene, body); break;
    case SAW_MARK: on_mark(scene, body); break;
    case SAW_LABEL: on_label(scene, body); break;
    case SAW_RESIDENCY: on_residency(scene, body); break;
    case SAW_SWAPPED: on_swapped(scene, body); break;
    case SAW_READ: on_read(scene, body); break;
    case SAW_TICK: on_tick(scene, body); break;
    case SAW_SLEEP:
    case SAW_WAKE: on_switch(scene, event); break;
    case SAW_PAUSE: on_pause(scene, event); break;
    case SAW_TIME_PASS: break;
    }
    // clang-format on
}

void scene_finish(Scene *scene) {
    const SceneCounts *counts = &scene->counts;
    if (counts->stacks_cut_short > (counts->faults + counts->ticks) / 20)
        scene_note(scene, NOTE_REMARK, 0,
                   "%" G_GUINT64_FORMAT " stacks were deeper than the part copied, and lack their "
                   "outer callers",
                   counts->stacks_cut_short);
    if (scene->steps)
        finish_calls(scene);
    // Ending a process is when the namer looks for a JIT's names for the last time.
    scene->recent_thread = NULL;
    g_hash_table_remove_all(scene->threads);
    g_hash_table_remove_all(scene->processes);
}
