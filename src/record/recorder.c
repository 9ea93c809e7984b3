#include "src/record/recorder.h"

#include "src/record/clock.h"
#include "src/record/evict.h"
#include "src/record/members.h"
#include "src/record/source/pipe.h"
#include "src/record/sources.h"

#include <string.h>
#include <unistd.h>

// A chore runs at its interval, or less often if it would take more than its share of the time.
typedef struct {
    uint64_t interval, rest_per_cost;
    uint64_t due;
} Chore;

static const Chore SWEEPING = {10 * MILLISECOND, 120}, WRITING = {200 * MILLISECOND, 20};
// While pages come and go, sweeps get a larger share.
enum { BUSY_SWEEPING_REST = 9 };
// A shell's fork may yet turn out to be a ptrace command, whose records are then taken back.
static const uint64_t RETRACTABLE = 100 * MILLISECOND;

struct Recorder {
    RecorderOptions options;
    Tables *tables;
    Writer *writer;
    Supervisor *supervisor;
    EventPipe *supervisor_pipe;
    Namer *namer;
    Store *store;
    Scene *scene;
    Sources sources;
    StepLog *steps; // or NULL
    Intake *intake;
    uint64_t origin, delivered_to;
    uint64_t written_to; // on the trace's clock
    Chore sweeping, writing;
    pid_t root; // from which all that it follows descend, or 0
    bool is_finished, supervisor_is_gone;
};

static Info *change_info(Recorder *recorder) {
    return tables_change(recorder->tables, TABLE_INFO, 0);
}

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
    *recorder = (Recorder){*options, tables_new(), .sweeping = SWEEPING, .writing = WRITING};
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
    if (!set_scene(recorder, error) ||
        !sources_open(&recorder->sources, &target, recorder->options.source, error))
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
    recorder->writing.due = recorder->origin + WRITING.interval;
    return (!recorder->supervisor || supervisor_attach(recorder->supervisor, pid, mode, error)) &&
           writer_write(recorder->writer, NULL, error);
}

bool recorder_publish(Recorder *recorder, GError **error) {
    return writer_publish(recorder->writer, error);
}

int recorder_fd(const Recorder *recorder) {
    return intake_fd(recorder->intake);
}

int recorder_timeout(const Recorder *recorder) {
    uint64_t due = MIN(recorder->sweeping.due, recorder->writing.due), now = clock_now();
    return due > now ? (int)((due - now) / MILLISECOND) + 1 : 0;
}

static void deliver(Recorder *recorder) {
    uint64_t time = intake_deliver(recorder->intake, scene_event, recorder->scene);
    recorder->delivered_to = MAX(recorder->delivered_to, time);
}

static void catch_up(Recorder *recorder) {
    intake_catch_up(recorder->intake);
    deliver(recorder);
}

static bool sweep(Recorder *recorder) {
    return scene_sweep(recorder->scene, intake_own_queue(recorder->intake));
}

// The kernel counts each fault, whether or not its sample finds room. A count taken before the
// latest delivery is a bound from below, and exact once the events are disabled.
static void count_losses(Recorder *recorder, uint64_t counted) {
    const SceneCounts *counts = scene_counts(recorder->scene);
    uint64_t lost =
        counted - MIN(counted, counts->faults) + sources_lost_others(&recorder->sources);
    Info *info = change_info(recorder);
    info->lost = recorder->is_finished ? lost : MAX(info->lost, lost);
    info->stacks_dropped = counts->stacks_dropped;
    info->elapsed = recorder->delivered_to - recorder->origin;
    StepFacts steps = recorder->steps ? step_log_facts(recorder->steps) : (StepFacts){0};
    info->hook_cost = steps.hook_cost;
    info->hook_error = steps.hook_error;
}

static bool write_trace(Recorder *recorder, uint64_t held_back, GError **error) {
    uint64_t counted = sources_fault_count(&recorder->sources);
    catch_up(recorder);
    // An idle recording writes nothing.
    if (held_back && scene_counts(recorder->scene)->latest + held_back < recorder->written_to)
        return true;
    count_losses(recorder, counted);
    uint64_t elapsed = recorder->written_to = recorder->delivered_to - recorder->origin;
    return store_write(recorder->store, held_back ? elapsed - MIN(elapsed, held_back) : UINT64_MAX,
                       error);
}

static bool is_due(const Chore *chore) {
    return clock_now() >= chore->due;
}

// Counts CPU time, so that waiting behind the traced program does not put the chore off.
static void put_off(Chore *chore, uint64_t cpu_time_before) {
    chore->due =
        clock_now() + MAX(chore->interval, (cpu_time() - cpu_time_before) * chore->rest_per_cost);
}

static void check_supervisor(Recorder *recorder) {
    if (!recorder->supervisor || recorder->supervisor_is_gone ||
        !recorder->supervisor_pipe->has_ended)
        return;
    recorder->supervisor_is_gone = true;
    supervisor_died(recorder->supervisor);
    scene_note(recorder->scene, NOTE_INCOMPLETE, 0,
               "The supervisor died, and from then on only ordinary faults were recorded");
}

bool recorder_step(Recorder *recorder, GError **error) {
    deliver(recorder);
    check_supervisor(recorder);
    if (is_due(&recorder->sweeping)) {
        uint64_t before = cpu_time();
        recorder->sweeping.rest_per_cost =
            sweep(recorder) ? BUSY_SWEEPING_REST : SWEEPING.rest_per_cost;
        put_off(&recorder->sweeping, before);
    }
    if (!is_due(&recorder->writing))
        return true;
    uint64_t before = cpu_time();
    bool written = write_trace(recorder, RETRACTABLE, error);
    // Only a flight recorder writes the same records again.
    put_off(&recorder->writing, recorder->options.ring ? before : cpu_time());
    return written;
}

void recorder_flush(Recorder *recorder) {
    catch_up(recorder);
    sweep(recorder);
    write_trace(recorder, 0, NULL);
}

void recorder_mark(Recorder *recorder, const char *name) {
    // What has come and gone so far belongs before the mark.
    catch_up(recorder);
    sweep(recorder);
    queue_add_text(intake_own_queue(recorder->intake),
                   (Event){.type = SAW_MARK, .time = clock_now()}, name);
}

void recorder_label(Recorder *recorder, pid_t pid, uint64_t start, uint64_t end, const char *name) {
    size_t size = strlen(name) + 1;
    Event head = {sizeof(LabelEvent) + size, SAW_LABEL, .pid = pid, .time = clock_now()};
    LabelEvent *label = queue_add(intake_own_queue(recorder->intake), head);
    label->start = start;
    label->end = end;
    memcpy(label->name, name, size);
}

void recorder_pause(Recorder *recorder, pid_t pid, bool pauses) {
    queue_add(intake_own_queue(recorder->intake),
              (Event){sizeof(Event), SAW_PAUSE, pauses, pid, .time = clock_now()});
}

bool recorder_follows(Recorder *recorder, pid_t pid) {
    catch_up(recorder);
    return scene_knows(recorder->scene, pid);
}

// A `print --follow` that outlives its shell waits for us, so we must not wait for it.
bool recorder_is_deserted(const Recorder *recorder) {
    return sources_are_deserted(&recorder->sources) ||
           (recorder->root && !scene_knows(recorder->scene, recorder->root) &&
            scene_has_only_hidden(recorder->scene) && !sources_lost_maps(&recorder->sources));
}

void recorder_set_usage(Recorder *recorder, const struct rusage *usage, int status) {
    Info *info = change_info(recorder);
    info->traits |= TRAIT_USAGE;
    info->usage_minor = usage->ru_minflt;
    info->usage_major = usage->ru_majflt;
    info->exit_status = status;
}

bool recorder_finish(Recorder *recorder, GError **error) {
    sources_enable(&recorder->sources, false);
    if (recorder->steps)
        step_log_close(recorder->steps);
    check_supervisor(recorder);
    if (recorder->supervisor)
        supervisor_stop(recorder->supervisor);
    recorder->is_finished = true;
    catch_up(recorder);
    sweep(recorder);
    if (sources_lost_maps(&recorder->sources))
        scene_event(recorder->scene, &(Event){.type = SAW_MAPS_LOST});
    catch_up(recorder);
    if (tables_info(recorder->tables)->traits & TRAIT_USAGE &&
        !(recorder->sources.traits & TRAIT_SWEEPS_ONLY) && !recorder_is_deserted(recorder))
        scene_note(recorder->scene, NOTE_UNWATCHED, 0,
                   "Processes that outlived the command were not followed past its end");
    count_losses(recorder, sources_fault_count(&recorder->sources));
    scene_finish(recorder->scene);
    return store_write(recorder->store, UINT64_MAX, error) &&
           writer_finish(recorder->writer, error);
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
