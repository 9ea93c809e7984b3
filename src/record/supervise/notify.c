#include "src/record/supervise/notify.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>

enum { STACK_BYTES = 2048, PATIENCE_MS = 1000 };

// A recorder that is stopped, or is itself waiting for us, must not hold the program up for long.
static bool send_event(Session *session, const Event *event) {
    struct pollfd waits[] = {{session->events, POLLOUT}, {session->control, POLLIN}};
    while (write(session->events, event, event->size) < 0)
        if (session->events_lost || poll(waits, 2, PATIENCE_MS) <= 0 || waits[0].revents != POLLOUT)
            return false;
    return true;
}

void notify(const Thread *thread, Event *event) {
    Session *session = thread->session;
    if (session->events < 0)
        return;
    event->pid = thread->pid;
    event->tid = thread->tid;
    event->time = event->time ? event->time : clock_now();
    Event lost = {.size = sizeof lost, .type = SAW_MAPS_LOST, .time = event->time};
    if (session->events_lost && send_event(session, &lost))
        session->events_lost = false;
    // Only that much is written whole or not at all.
    if (event->size > PIPE_BUF || !send_event(session, event))
        session->events_lost = true;
}

void notify_plain(const Thread *thread, EventType type) {
    notify(thread, &(Event){.size = sizeof(Event), .type = type});
}

static void notify_text(const Thread *thread, EventType type, uint16_t detail, const char *text) {
    static const char ellipsis[] = " ...";
    size_t room = PIPE_BUF - sizeof(TextEvent), length = strlen(text);
    g_autofree TextEvent *event = g_malloc0(PIPE_BUF);
    if (g_strlcpy(event->text, text, room) >= room) {
        memcpy(event->text + room - sizeof ellipsis, ellipsis, sizeof ellipsis);
        length = room - 1;
    }
    event->event = (Event){sizeof *event + (length + 8) / 8 * 8, type, detail};
    notify(thread, &event->event);
}

void notify_command(const Thread *thread) {
    g_autofree char *command = proc_command(thread->tid);
    if (command)
        notify_text(thread, SAW_COMMAND, 0, command);
}

void notify_call(const Thread *thread, EventType type, const Call *call) {
    if (!thread->session->options.report_calls)
        return;
    g_autofree CallEvent *event = g_malloc0(sizeof *event + STACK_BYTES);
    *event = (CallEvent){{sizeof *event, type}, call->number, .result = call->result};
    memcpy(event->arguments, call->arguments, sizeof event->arguments);
    Machine machine;
    if (type == SAW_RETURN && machine_get(thread->tid, &machine)) {
        event->registers = machine_registers(&machine);
        uint64_t sp = event->registers.sp, in_page = (pages_holding(sp, 1).end - sp) / 8 * 8;
        if (thread_read(thread, sp, event->stack, STACK_BYTES))
            event->event.size += STACK_BYTES;
        else if (in_page < STACK_BYTES && thread_read(thread, sp, event->stack, in_page))
            event->event.size += in_page;
    }
    notify(thread, &event->event);
}

void notify_moved(const Memory *memory, uint64_t time, uint64_t from, Range to) {
    const Thread *hidden = NULL;
    FOR_EACH_THREAD (thread, memory)
        hidden = thread->stops_at_calls ? hidden : thread;
    if (!hidden || !memory->session->options.report_calls)
        return;
    CallEvent call = {{sizeof call, SAW_CALL, .time = time},
                      SYS_mremap,
                      .arguments = {from, range_length(to), range_length(to)},
                      .result = (int64_t)to.start};
    notify(hidden, &call.event);
    call.event.type = SAW_RETURN;
    notify(hidden, &call.event);
}

void notify_note(const Thread *thread, NoteKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_hash_table_add(thread->memory->notes, text))
        return;
    g_autofree char *name = proc_name(thread->pid);
    g_autofree char *sentence = g_strdup_printf("%s %s", name, text);
    notify_text(thread, SAW_NOTE, kind, sentence);
}
