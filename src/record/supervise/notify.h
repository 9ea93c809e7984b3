// Events for the recorder.
#pragma once

#include "decode/tables.h"
#include "src/record/event.h"
#include "src/record/supervise/tracee.h"

// Fills in who, and when unless that is set. `event->size` and `type` are the caller's.
void notify(const Thread *thread, Event *event);
void notify_plain(const Thread *thread, EventType type);
void notify_command(const Thread *thread);
// SAW_CALL or SAW_RETURN, if the recorder asked for them. The thread must be stopped.
void notify_call(const Thread *thread, EventType type, const Call *call);
// An mremap that was under way at `time`, in some thread that does not stop at system calls.
void notify_moved(const Memory *memory, uint64_t time, uint64_t from, Range to);
// A note that follows the program's name, once for each address space.
void notify_note(const Thread *thread, NoteKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
