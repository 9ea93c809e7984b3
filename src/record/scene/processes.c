// Follows processes and threads from fork through exec to exit.
#include "src/record/scene/state.h"

#include <fcntl.h>
#include <unistd.h>

Tracee *find_process(const Scene *scene, pid_t pid) {
    return g_hash_table_lookup(scene->processes, GINT_TO_POINTER(pid));
}

Thread *find_thread(const Scene *scene, pid_t tid) {
    return g_hash_table_lookup(scene->threads, GINT_TO_POINTER(tid));
}

static Process *change_row(Scene *scene, const Tracee *process) {
    return tables_change(scene->tables, TABLE_PROCESSES, process->row);
}

void tracee_free(Tracee *process) {
    namer_process_end(process->named);
    address_space_free(process->space);
    address_space_free(process->labels);
    page_array_clear(&process->pages);
    page_array_clear(&process->small_blocks);
    if (process->pagemap >= 0)
        close(process->pagemap);
    call_sites_free(process->sites);
    g_ptr_array_unref(process->threads);
    if (process->look.mappings)
        g_array_unref(process->look.mappings);
    g_free(process);
}

int tracee_pagemap(Tracee *process) {
    if (process->pagemap < 0) {
        g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", process->pid);
        process->pagemap = keep_if_spare(open(path, O_RDONLY | O_CLOEXEC), 0.75);
    }
    return process->pagemap;
}

void scene_thread_free(Thread *thread) {
    call_stack_free(thread->calls);
    g_free(thread);
}

static void remove_thread(Scene *scene, Thread *thread) {
    leave_all_calls(scene, thread);
    scene->recent_thread = NULL;
    g_ptr_array_remove_fast(thread->process->threads, thread);
    g_hash_table_remove(scene->threads, GINT_TO_POINTER(thread->tid));
}

static void end_process(Scene *scene, Tracee *process) {
    while (process->threads->len)
        remove_thread(scene, process->threads->pdata[0]);
    note_missing_calls(scene, process);
    if (process->row)
        change_row(scene, process)->end = MAX(scene->now, 1);
    g_hash_table_remove(scene->processes, GINT_TO_POINTER(process->pid));
}

// Takes the place of any earlier process with that pid.
static Tracee *begin_process(Scene *scene, Process row, Role role, AddressSpace *space) {
    Tracee *earlier = find_process(scene, (pid_t)row.pid);
    if (earlier)
        end_process(scene, earlier);
    row.start = scene->now;
    Tracee *process = g_new(Tracee, 1);
    *process = (Tracee){
        .pid = (pid_t)row.pid,
        .row = role == ROLE_HIDDEN || role == ROLE_COMMAND
                   ? 0
                   : tables_add(scene->tables, TABLE_PROCESSES, &row),
        .role = role,
        .pagemap = -1,
        .threads = g_ptr_array_new(),
        .space = space,
        .named = namer_process_begin(scene->namer, (pid_t)row.pid, space),
        .calls_shown = tables_info(scene->tables)->traits & TRAIT_EXACT_MAPS,
    };
    g_hash_table_insert(scene->processes, GINT_TO_POINTER(process->pid), process);
    return process;
}

static Thread *begin_thread(Scene *scene, Tracee *process, pid_t tid, StringId name) {
    Thread *earlier = find_thread(scene, tid);
    if (earlier)
        remove_thread(scene, earlier);
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){
        .tid = tid,
        .process = process,
        .is_scavenger = namer_is_scavenger_thread(scene->namer, tables_string(scene->tables, name)),
        .has_run = !process->awaits_executable,
        .has_stack_name = tid == process->pid,
    };
    if (process->row && tables_count(scene->tables, TABLE_TASKS) < MAX_TASKS)
        thread->row = tables_add(scene->tables, TABLE_TASKS, &(Task){process->row, tid, name});
    else if (process->row)
        scene_note(scene, NOTE_INCOMPLETE, 0, "Threads after the first %d were not recorded",
                   MAX_TASKS);
    if (process->row >= scene->first_tasks->len) {
        g_array_set_size(scene->first_tasks, process->row + 1);
        g_array_index(scene->first_tasks, uint32_t, process->row) = thread->row;
    }
    g_ptr_array_add(process->threads, thread);
    g_hash_table_insert(scene->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static StringId live_name(Scene *scene, pid_t tid) {
    g_autofree char *name = proc_name(tid);
    return tables_intern_string(scene->tables, name);
}

static Tracee *adopt(Scene *scene, pid_t pid, Role role) {
    bool has_row = role == ROLE_TRACED || role == ROLE_LAUNCHER;
    g_autofree char *command = has_row ? proc_command(pid) : NULL;
    Process row = {pid, .name = has_row ? live_name(scene, pid) : 0,
                   .command = tables_intern_string(scene->tables, command ? command : "")};
    Tracee *process = begin_process(scene, row, role, address_space_new());
    g_autoptr(GArray) threads = proc_threads(pid);
    for (unsigned i = 0; i < threads->len; i++) {
        pid_t tid = g_array_index(threads, pid_t, i);
        begin_thread(scene, process, tid, has_row ? live_name(scene, tid) : 0);
    }
    if (has_row)
        map_from_proc(scene, process);
    return process;
}

void scene_adopt(Scene *scene, pid_t pid, Role role) {
    adopt(scene, pid, role);
}

Thread *thread_of(Scene *scene, const Event *event) {
    pid_t pid = (pid_t)event->pid, tid = (pid_t)event->tid;
    Thread *thread = scene->recent_thread;
    if (!thread || thread->tid != tid)
        thread = find_thread(scene, tid);
    if (thread && thread->process->pid == pid)
        return scene->recent_thread = thread;
    Tracee *process = find_process(scene, pid);
    if (!process)
        process = adopt(scene, pid, pid <= 0 || proc_is_ptrace(pid) ? ROLE_HIDDEN : ROLE_TRACED);
    thread = find_thread(scene, tid);
    if (thread && thread->process == process)
        return thread;
    return begin_thread(scene, process, tid, live_name(scene, tid));
}

static void inherit_copies(void *child, uint64_t first, uint32_t *cells, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (cells[i] & PAGE_PRIVATE)
            *page_array_cell(&((Tracee *)child)->pages, first + i) = PAGE_PRIVATE;
}

static Tracee *fork_process(Scene *scene, Tracee *parent, pid_t pid, StringId name) {
    Process row = {pid, parent->row, name, tables_process(scene->tables, parent->row)->command};
    Tracee *child = begin_process(scene, row, parent->row ? ROLE_TRACED : ROLE_HIDDEN,
                                  address_space_copy(parent->space));
    child->labels = parent->labels ? address_space_copy(parent->labels) : NULL;
    child->is_forked = true;
    parent->is_forked = false;
    child->has_pool = parent->has_pool;
    child->is_paused = parent->is_paused;
    child->calls_were_hidden = parent->calls_were_hidden;
    child->heap_start = parent->heap_start;
    child->executable = parent->executable;
    child->executable_end = parent->executable_end;
    // The child has the parent's copies of file pages, not the file's own.
    for (const Piece *piece = address_space_from(child->space, 0); piece;
         piece = address_space_from(child->space, piece->end))
        if (scene_mapping(scene, piece->mapping)->file)
            page_array_visit(&parent->pages, piece->start >> scene->page_shift,
                             piece->end >> scene->page_shift, inherit_copies, child);
    return child;
}

void on_fork(Scene *scene, const ForkEvent *fork) {
    Thread *parent = thread_of(scene, &(Event){.pid = fork->parent_pid, .tid = fork->parent_tid});
    StringId name = tables_task(scene->tables, parent->row)->name;
    Tracee *process = parent->process;
    if (fork->event.pid != fork->parent_pid)
        process = fork_process(scene, process, (pid_t)fork->event.pid, name);
    Thread *thread = begin_thread(scene, process, (pid_t)fork->event.tid, name);
    if (fork->event.pid != fork->parent_pid)
        inherit_calls(scene, thread, parent);
}

void on_exec(Scene *scene, const TextEvent *exec) {
    const Tracee *before = find_process(scene, (pid_t)exec->event.pid);
    Role role = before ? before->role : ROLE_TRACED;
    bool was_forked = before && before->is_forked;
    StringId name = role == ROLE_HIDDEN ? 0 : tables_intern_string(scene->tables, exec->text);
    Process row = {exec->event.pid, before ? before->row : 0, name,
                   role == ROLE_COMMAND ? tables_info(scene->tables)->command : 0};
    Tracee *process =
        begin_process(scene, row, role == ROLE_HIDDEN ? role : ROLE_TRACED, address_space_new());
    if (role == ROLE_COMMAND)
        scene->command_row = process->row;
    process->awaits_executable = true;
    process->is_forked = was_forked;
    begin_thread(scene, process, process->pid, name);
}

// The shell's fork that became a ptrace command goes too, if it did nothing else.
void tracee_hide(Scene *scene, Tracee *process) {
    Process *row = change_row(scene, process);
    row->pid = 0;
    if (process->is_forked && row->parent &&
        store_can_retract(scene->store, tables_process(scene->tables, row->parent)->start)) {
        row = tables_change(scene->tables, TABLE_PROCESSES, row->parent);
        row->pid = 0;
    }
    store_retract(scene->store, row->start);
    process->role = ROLE_HIDDEN;
    process->row = 0;
    for (unsigned i = 0; i < process->threads->len; i++)
        ((Thread *)process->threads->pdata[i])->row = 0;
}

void on_rename(Scene *scene, const TextEvent *rename) {
    Thread *thread = thread_of(scene, &rename->event);
    if (!thread->row)
        return;
    StringId name = tables_intern_string(scene->tables, rename->text);
    ((Task *)tables_change(scene->tables, TABLE_TASKS, thread->row))->name = name;
    thread->is_scavenger = namer_is_scavenger_thread(scene->namer, rename->text);
}

void on_command(Scene *scene, const TextEvent *command) {
    const Tracee *process = find_process(scene, (pid_t)command->event.pid);
    // The first process has the line that the user typed.
    if (process && process->row && process->row != scene->command_row)
        change_row(scene, process)->command = tables_intern_string(scene->tables, command->text);
}

void on_exit_of_thread(Scene *scene, const Event *event) {
    Thread *thread = find_thread(scene, (pid_t)event->tid);
    if (!thread)
        return;
    Tracee *process = thread->process;
    // The kernel takes perf events away from a program that gains privilege, as if it had ended.
    if (process->awaits_executable && process->row)
        scene_note(scene, NOTE_UNWATCHED, process->row,
                   "%s was not traced, because it is set-uid, privileged or unreadable",
                   tables_string(scene->tables, tables_process(scene->tables, process->row)->name));
    unname_thread_stack(scene, thread);
    remove_thread(scene, thread);
    if (!process->threads->len)
        end_process(scene, process);
}
