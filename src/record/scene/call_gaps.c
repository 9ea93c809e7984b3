// Notes the calls that a recording of calls lacks.
#include "src/record/scene/state.h"

void note_missing_calls(Scene *scene, const Tracee *process) {
    if (process->is_instrumented && !process->has_pool && process->row)
        scene_note(scene, NOTE_UNWATCHED, process->row,
                   "No call of %s was recorded: that needs our LD_PRELOAD and " STEP_POOL_VARIABLE
                   ", the same user and the same /proc, or -lptrac if it is static",
                   tables_string(scene->tables, tables_process(scene->tables, process->row)->name));
}

void finish_calls(Scene *scene) {
    GHashTableIter all;
    g_hash_table_iter_init(&all, scene->threads);
    for (Thread *thread; g_hash_table_iter_next(&all, NULL, (void **)&thread);)
        leave_all_calls(scene, thread);
    g_hash_table_iter_init(&all, scene->processes);
    for (Tracee *process; g_hash_table_iter_next(&all, NULL, (void **)&process);)
        note_missing_calls(scene, process);
    if (!step_log_is_used(scene->steps))
        scene_note(scene, NOTE_UNWATCHED, 0,
                   "No call was recorded: build the program with -finstrument-functions, and link "
                   "a static one with -lptrac");
}
