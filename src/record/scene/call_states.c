// Records when a thread inside a call sleeps, wakes or is left out of the recording.
#include "src/record/scene/call_stack.h"

void record_call_state(Scene *scene, const Thread *thread) {
    const CallStack *stack = thread->calls;
    if (!top_of(stack) || !thread->row)
        return;
    uint32_t flags = stack->is_waiting || thread->process->is_paused ? EVENT_SLEEP | FLAG_REF
                     : stack->is_asleep                              ? EVENT_SLEEP
                                                                     : EVENT_WAKE;
    store_add(scene->store, record_of(scene, thread, top_of(stack), flags));
}

void on_switch(Scene *scene, const Event *event) {
    const Thread *thread = find_thread(scene, (pid_t)event->tid);
    if (!thread || !thread->calls)
        return;
    thread->calls->is_asleep = event->type == SAW_SLEEP;
    if (!thread->calls->is_waiting && !thread->process->is_paused)
        record_call_state(scene, thread);
}

void on_pause(Scene *scene, const Event *event) {
    Tracee *process = find_process(scene, (pid_t)event->pid);
    if (!process || process->is_paused == event->detail)
        return;
    process->is_paused = event->detail;
    for (unsigned i = 0; i < process->threads->len; i++)
        record_call_state(scene, process->threads->pdata[i]);
    scene_note(scene, NOTE_UNWATCHED, process->row, "The program paused its recording for a time");
}
