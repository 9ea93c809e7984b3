// A recorder at work: its chores, what others ask of it, and its end.
#include "src/record/clock.h"
#include "src/record/recorder_state.h"

#include <string.h>

static const Chore SWEEPING = {10 * MILLISECOND, 120}, WRITING = {200 * MILLISECOND, 20};
// While pages come and go, sweeps get a larger share.
enum { BUSY_SWEEPING_REST = 9 };
// A shell's fork may yet turn out to be a ptrace command, whose records are then taken back.
static const uint64_t RETRACTABLE = 100 * MILLISECOND;

void recorder_begin_chores(Recorder *recorder) {
    recorder->sweeping = SWEEPING;
    recorder->writing = WRITING;
    recorder->writing.due = recorder->origin + WRITING.interval;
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
    // An idle recording writes nothing, and spares the kernel a count over every thread.
    if (held_back && scene_counts(recorder->scene)->latest + held_back < recorder->written_to)
        return true;
    uint64_t counted = sources_fault_count(&recorder->sources);
    catch_up(recorder);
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
    if (!scene_knows(recorder->scene, pid))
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
