// Sets a recorder up, and takes it down.
#include "src/record/clock.h"
#include "src/record/evict.h"
#include "src/record/members.h"
#include "src/record/proc.h"
#include "src/record/recorder_state.h"

#include <unistd.h>

static void describe(Recorder *recorder) {
    const RecorderOptions *options = &recorder->options;
    const SupervisorOptions *level = &options->level;
    g_autofree char *directory = g_get_current_dir();
    *change_info(recorder) = (Info){
        .level = level->level,
        .stacks = options->stacks,
        .page_size = getpagesize(),
        .traits = (level->holder ? TRAIT_ANON_REUSE : 0) | (level->report_reads ? TRAIT_READS : 0),
        .command = tables_intern_string(recorder->tables, options->command),
        .options = tables_intern_string(recorder->tables, options->typed_options),
        .directory = tables_intern_string(recorder->tables, directory),
        .window = level->level == LEVEL_REFERENCES ? level->window : 0,
        .sample_one_in = level->sample_one_in,
        .tick_period = options->tick_period,
    };
}

static bool start_supervisor(Recorder *recorder, GError **error) {
    SupervisorOptions level = recorder->options.level;
    level.report_calls = !call_source_is_available();
    return level.level == LEVEL_FAULTS ||
           (supervisor_probe(level.level, error) &&
            (recorder->supervisor = supervisor_start(&level, error)));
}

Recorder *recorder_new(const RecorderOptions *options, GError **error) {
    g_autoptr(Recorder) recorder = g_new(Recorder, 1);
    *recorder = (Recorder){*options, tables_new()};
    describe(recorder);
    if (!start_supervisor(recorder, error) ||
        (options->follows_calls && !(recorder->steps = step_log_new(error))) ||
        !(recorder->writer = writer_create(options->path, recorder->tables, error)))
        return NULL;
    return g_steal_pointer(&recorder);
}

void recorder_free(Recorder *recorder) {
    if (!recorder)
        return;
    intake_free(recorder->intake);
    g_free(recorder->supervisor_pipe);
    supervisor_free(recorder->supervisor);
    sources_clear(&recorder->sources);
    scene_free(recorder->scene);
    step_log_free(recorder->steps);
    store_free(recorder->store);
    namer_free(recorder->namer);
    writer_free(recorder->writer);
    tables_free(recorder->tables);
    g_free(recorder);
}

pid_t recorder_tracer(const Recorder *recorder) {
    return recorder->supervisor ? supervisor_pid(recorder->supervisor) : 0;
}

const char *recorder_step_pool(const Recorder *recorder) {
    return step_log_address(recorder->steps);
}

// Each thread takes descriptors on every CPU, and each mapped file one more.
static void allow_many_files(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool set_scene(Recorder *recorder, GError **error) {
    const RecorderOptions *options = &recorder->options;
    recorder->namer = namer_new(recorder->tables, options->stacks, options->scavengers);
    recorder->store =
        store_new(recorder->tables, recorder->namer, recorder->writer, options->ring, error);
    if (!recorder->store)
        return false;
    recorder->scene =
        scene_new(recorder->tables, recorder->namer, recorder->store, &options->level);
    scene_follow_calls(recorder->scene, recorder->steps);
    return evict_files(recorder->scene, recorder->tables, options->cold_program, options->evict,
                       error);
}

static void note_sweeps_only(Recorder *recorder) {
    change_info(recorder)->stacks = STACKS_NONE;
    if (recorder->sources.refusal)
        scene_note(recorder->scene, NOTE_REMARK, 0, "%s", recorder->sources.refusal->message);
    scene_note(recorder->scene, NOTE_UNWATCHED, 0,
               "Pages were found by sweeps: times are approximate, there are no functions, and "
               "pages and processes that came and went between two sweeps are missing");
}

static void connect_sources(Recorder *recorder) {
    g_autoptr(GString) names = g_string_new(NULL);
    sources_describe(&recorder->sources, names);
    g_string_append(names, recorder->supervisor ? ", userfaultfd, mincore" : ", mincore");
    change_info(recorder)->sources = tables_intern_string(recorder->tables, names->str);
    change_info(recorder)->traits |= recorder->sources.traits;

    if (recorder->sources.traits & TRAIT_SWEEPS_ONLY)
        note_sweeps_only(recorder);

    recorder->intake = intake_new();
    sources_connect(&recorder->sources, recorder->intake);
    if (recorder->supervisor)
        recorder->supervisor_pipe =
            event_pipe_connect(supervisor_events(recorder->supervisor), recorder->intake);
    intake_start(recorder->intake);
    scene_advise(recorder->scene, recorder->sources.faults);
}

// A thread inherits the events that its creator has at that moment, and cannot be asked which.
static bool open_sources(Recorder *recorder, const Target *target, GError **error) {
    g_autoptr(GArray) before = proc_threads(target->pid);
    if (!sources_open(&recorder->sources, target, recorder->options.source, error))
        return false;
    g_autoptr(GArray) after = proc_threads(target->pid);
    // They are listed in the order of their birth.
    bool has_new = after->len;
    for (unsigned i = 0; has_new && i < before->len; i++)
        has_new = g_array_index(before, pid_t, i) != g_array_index(after, pid_t, after->len - 1);
    if (has_new && !(recorder->sources.traits & TRAIT_SWEEPS_ONLY))
        scene_note(recorder->scene, NOTE_UNWATCHED, 0,
                   "Threads that began while ptrace was attaching may be missing");
    return true;
}

// At its first fault it may be too late: a process that ends soon after is gone from /proc.
static void adopt_members(Scene *scene, int cgroup) {
    g_autoptr(GArray) members = members_of(cgroup);
    for (unsigned i = 0; i < members->len; i++)
        scene_adopt(scene, g_array_index(members, pid_t, i), ROLE_TRACED);
}

bool recorder_attach(Recorder *recorder, pid_t pid, int cgroup, AttachMode mode, GError **error) {
    static const Role roles[] = {[ATTACH_BEFORE_EXEC] = ROLE_COMMAND,
                                 [ATTACH_SHELL] = ROLE_LAUNCHER,
                                 [ATTACH_RUNNING] = ROLE_TRACED};
    allow_many_files();
    if (!pid && recorder->supervisor)
        return fail(error, "a cgroup or the whole system can be traced only at --level faults");
    Target target = {pid,
                     cgroup,
                     mode == ATTACH_BEFORE_EXEC,
                     recorder->options.stacks,
                     recorder->options.tick_period,
                     recorder->steps};
    if (!set_scene(recorder, error) || !open_sources(recorder, &target, error))
        return false;
    connect_sources(recorder);

    recorder->delivered_to = recorder->origin = clock_now();
    change_info(recorder)->started = g_get_real_time() * 1000;
    scene_begin(recorder->scene, recorder->origin);
    if (!target.from_exec)
        sources_enable(&recorder->sources, true);
    if ((recorder->root = pid))
        scene_adopt(recorder->scene, pid, roles[mode]);
    else
        adopt_members(recorder->scene, cgroup);
    recorder_begin_chores(recorder);
    return (!recorder->supervisor || supervisor_attach(recorder->supervisor, pid, mode, error)) &&
           writer_write(recorder->writer, NULL, error);
}

bool recorder_publish(Recorder *recorder, GError **error) {
    return writer_publish(recorder->writer, error);
}

const Tables *recorder_tables(const Recorder *recorder) {
    return recorder->tables;
}

uint64_t recorder_count(const Recorder *recorder) {
    return store_count(recorder->store);
}

const char *recorder_path(const Recorder *recorder) {
    return writer_path(recorder->writer);
}

bool recorder_is_cramped(const Recorder *recorder) {
    return recorder->sources.is_cramped || store_is_cramped(recorder->store);
}
