// What the supervisor's process knows of the threads that it traces. The folder, top down:
//
//   supervisor.c   the recorder's side: starts the process and talks to it; probe.c
//   session.c      the process's main loop: attaching, waiting, leaving
//   stops.c        each kind of stop, and how the thread runs on
//   calls.c        the system calls that matter
//   watch.c        level `touches`: registers file mappings with a userfaultfd
//   read_only.c    shared mappings that cannot be registered as they are
//   rearm.c        level `references`: takes pages away again; pager.c holds anonymous ones
//   one_core.c     keeps the pager on the core of the thread that waits for it
//   exempt.c       programs that tracing would harm
//   interrupted.c  calls that only tracing cut short
//   inject.c       has a stopped thread make system calls
//   doorbell.c     has the kernel stop a thread at the right moment
//   notify.c       events for the recorder
//
// There is one thread, so while it deals with a stop, no other tracee gets past its own next stop.
#pragma once

#include "src/record/clock.h"
#include "src/record/proc.h"
#include "src/record/supervise/doorbell.h"
#include "src/record/supervise/machine.h"
#include "src/record/supervise/ranges.h"
#include "src/record/supervise/supervisor.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

enum {
    TRACE_OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC,
    SYSCALL_STOP = 0x80 | 5, // SIGTRAP, as PTRACE_O_TRACESYSGOOD marks it
    TID_LIMIT = 1 << 22,
};

typedef struct Thread Thread;

typedef struct {
    Thread *thread;  // which took the latest fault
    unsigned faults; // that it took in a row
    uint64_t since;  // when it was bound to our core, or 0
    cpu_set_t shared, ours, theirs;
} OneCore;

typedef struct {
    SupervisorOptions options;
    int control, events, signals, poller;
    // Shared with the recorder, by tid: the task_birth() of a thread whose stop can only be a
    // doorbell's, or 0.
    uint32_t *may_ring;
    GHashTable *threads;  // by tid
    GHashTable *newborn;  // first stops that came before their parent's event, by tid
    GArray *deferred;     // Waited: what came while one thread was waited for
    GHashTable *debugger; // by inode: whether an executable may call ptrace(2)
    uint64_t own_filters; // seccomp filters that we live under too
    uint64_t alarm;       // the earliest of the threads' alarms, or 0
    OneCore one_core;
    pid_t signalled; // the thread that the latest SIGCHLD named
    bool doorbells_work, cannot_batch;
    bool more_stops, has_parked, events_lost;
    bool ending, leaving; // the recorder is done; and then, threads are being detached
} Session;

typedef struct {
    pid_t tid;
    int status;
} Waited;

typedef enum {
    MEMORY_UNWATCHED, // its threads are only followed, for what they may start
    MEMORY_NEW,       // to be watched from the next stop
    MEMORY_WATCHED,
} MemoryState;

typedef struct Pager Pager;

// An address space.
typedef struct {
    Session *session;
    GPtrArray *threads;
    MemoryState state;
    int uffd, pagemap;
    uint64_t call_instruction; // in the vDSO
    uint64_t first_sp;         // arguments and environment lie above it; 0 if unknown
    uint64_t heap_end;         // as brk last returned it
    GArray *mappings;          // see memory_mappings()
    Ranges *made_private;      // read-only shared mappings that we mapped again
    Ranges *locked;            // where dropping pages has failed
    uint64_t unpageable;       // anonymous pages that the last page-out left behind
    GHashTable *notes;         // what has been said already
    Pager *pager;
    bool pager_refused;
    bool has_io_uring;
    bool arming_due, sharing_due; // as soon as it is safe
    bool waited_in_vain;          // for that, and it has not been safe since
    bool debugger_checked, is_debugger;
    unsigned hidden_threads; // how many run without system-call stops
} Memory;

typedef struct Remainder Remainder;

typedef enum {
    NOT_PARKED,
    PARKED_TO_DEBUG, // until others have been detached
    PARKED_TO_ARM,   // until others have returned from their calls
} Parking;

struct Thread {
    Session *session;
    Memory *memory;
    pid_t pid, tid;
    uint32_t birth; // task_birth(), once it is needed

    bool stops_at_calls;
    bool seen;        // it has stopped since we attached
    bool in_call;     // between the two stops of `call`
    bool just_execed; // until execve has returned
    bool interrupted; // by us, since its latest stop
    bool job_stopped;
    bool leaving; // to be detached at its next stop
    bool is_vfork_child;
    bool dies_with_us;  // PTRACE_O_EXITKILL
    bool cannot_ring;   // no doorbell could be had for its mapping calls
    bool counts_faults; // it has been given the doorbells of level `references`
    bool repeating;     // `call` was interrupted by tracing, and runs again
    Call call;          // the latest that it entered
    uint64_t called_at; // when
    uint64_t sp;        // at its latest stop
    uint64_t clear_tid; // what the kernel writes to when it exits
    uint64_t alarm;     // when it needs attention even if it has not stopped, or 0
    Remainder *remainder;
    Parking parked;
    uint64_t faulted; // the address that rang its doorbell, if that was a fault

    int credit; // system calls that it may still be stopped for
    uint64_t credited_at;
    Doorbell *bells[BELL_COUNT];
    uint64_t period, mapped; // of BELL_MINOR_FAULTS, and how full the window was when that was set
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_THREAD(thread, memory)                                                            \
    for (unsigned thread##_index = 0; thread##_index < (memory)->threads->len; thread##_index++)   \
        for (Thread *thread = (memory)->threads->pdata[thread##_index]; (thread); (thread) = NULL)
// NOLINTEND(bugprone-macro-parentheses)

// A list of the moment, for a walk that may add or remove threads.
GPtrArray *session_threads(const Session *session);
Thread *session_thread(const Session *session, pid_t tid);

// Memory lasts as long as one of its threads.
Memory *memory_new(Session *session, MemoryState state);
Memory *memory_forked(const Memory *parent);
// Brings back what the pager holds, and undoes every registration.
void memory_unwatch(Memory *memory);
// Has the main loop listen to a userfaultfd of the memory, and closes one, which may be -1.
void memory_listen(Memory *memory, int uffd);
void memory_close_uffd(const Memory *memory, int uffd);
// ProcMappings, which are read again only after memory_mappings_changed().
const GArray *memory_mappings(const Thread *thread);
void memory_mappings_changed(Memory *memory);

Thread *thread_new(Memory *memory, pid_t pid, pid_t tid);
void thread_free(Thread *thread);
// Brings about a stop, and repairs any call that this cuts short.
void thread_interrupt(Thread *thread);
void thread_close_bells(Thread *thread);
void thread_set_alarm(Thread *thread, uint64_t time);
// Leaves the thread in its present stop, for that many nanoseconds at most.
void thread_park(Thread *thread, Parking reason, uint64_t patience);
// The thread must be stopped.
void thread_set_dies_with_us(Thread *thread, bool dies);
// Has every thread of the process detached at its next stop, and brings that stop about.
void thread_let_process_go(Thread *thread);

// Both fail unless every byte was copied.
bool thread_read(const Thread *thread, uint64_t address, void *bytes, size_t size);
bool thread_write(const Thread *thread, uint64_t address, const void *bytes, size_t size);
// A path from the thread's memory, or NULL.
char *thread_read_path(const Thread *thread, uint64_t address);

// The type and size of what a descriptor of the thread leads to.
bool thread_descriptor_status(const Thread *thread, int fd, struct statx *file);

// These need only an id.
int task_open(pid_t tid, const char *proc_name);
char *task_read_path(pid_t tid, uint64_t address);
// The letter in /proc, or 0 if the task is gone.
char task_state(pid_t tid);
// Tells the task from any later one with its id. Never 0.
uint32_t task_birth(pid_t tid);
bool task_has_stop_pending(pid_t tid);
// A hexadecimal field of /proc/TID/status, given as text.
uint64_t status_mask(const char *status, const char *field);
