#include "src/record/supervise/session.h"

#include "src/record/supervise/calls.h"
#include "src/record/supervise/notify.h"
#include "src/record/supervise/pager.h"
#include "src/record/supervise/rearm.h"
#include "src/record/supervise/stops.h"
#include "src/record/supervise/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    STOPS_IN_A_TURN = 64,
    LEAVING_POLL_MS = 1,
};

static gboolean is_being_let_go(void *tid, void *value, void *unused) {
    (void)tid, (void)unused;
    const Thread *thread = value;
    return thread->leaving && !thread->parked;
}

static bool may_unpark(const Thread *thread) {
    if (thread->parked == PARKED_TO_ARM)
        return thread->leaving || calls_leave_mappings_alone(thread);
    return thread->parked && !g_hash_table_find(thread->session->threads, is_being_let_go, NULL);
}

static void unpark(Thread *thread) {
    if (thread->parked == PARKED_TO_ARM)
        rearm_after_waiting(thread);
    thread->parked = NOT_PARKED;
    stops_resume(thread, 0);
}

static void handle_alarms(Session *session) {
    uint64_t now = clock_now();
    if (!session->alarm || (now < session->alarm && !session->has_parked))
        return;

    g_autoptr(GPtrArray) threads = session_threads(session);
    session->alarm = 0;
    session->has_parked = false;
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        bool is_due = thread->alarm && (thread->alarm <= now || may_unpark(thread));
        thread_set_alarm(thread, is_due ? 0 : thread->alarm);
        if (!is_due) {
            session->has_parked |= thread->parked != NOT_PARKED;
        } else if (thread->parked) {
            unpark(thread);
        } else {
            thread_interrupt(thread);
        }
    }
}

// To wait for any thread, the kernel walks them all, so the likeliest is asked first.
static pid_t next_stop(Session *session, int *status) {
    pid_t likely = session->signalled;
    session->signalled = 0;
    return likely && waitpid(likely, status, __WALL | WNOHANG) > 0
               ? likely
               : waitpid(-1, status, __WALL | WNOHANG);
}

// Returns whether there may be more.
static bool handle_stops(Session *session) {
    for (int turn = 0; turn < STOPS_IN_A_TURN; turn++) {
        Waited waited;
        if (session->deferred->len) {
            waited = g_array_index(session->deferred, Waited, 0);
            g_array_remove_index(session->deferred, 0);
        } else if ((waited.tid = next_stop(session, &waited.status)) <= 0) {
            return false;
        }
        stops_handle(session, waited);
        if (session->has_parked)
            handle_alarms(session);
    }
    return true;
}

static int milliseconds_to_alarm(const Session *session, int most) {
    if (!session->alarm)
        return most;
    int64_t left = (int64_t)(session->alarm - clock_now()) / 1000000 + 1;
    return (int)CLAMP(left, 0, most < 0 ? INT_MAX : most);
}

// Deals with whatever happens next. Returns true if the recorder has spoken, or we are told to end.
static bool take_turn(Session *session, int most_ms) {
    struct epoll_event ready;
    int timeout = session->more_stops ? 0 : milliseconds_to_alarm(session, most_ms);
    bool any = epoll_wait(session->poller, &ready, 1, timeout) == 1;
    if (any && ready.data.ptr == &session->signals) {
        struct signalfd_siginfo signal = {0};
        if (read(session->signals, &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD)
            shutdown(session->control, SHUT_RD);
        session->signalled = (pid_t)signal.ssi_pid;
        session->more_stops = true;
    } else if (any && ready.data.ptr != &session->control) {
        Memory *memory = ready.data.ptr;
        if (!pager_serve(memory->pager))
            watch_take_messages(memory);
    }
    if (session->more_stops)
        session->more_stops = handle_stops(session);
    handle_alarms(session);
    return any && ready.data.ptr == &session->control;
}

// Threads may start meanwhile. Those of a seized thread are ours already, and refuse to be seized.
static void seize_other_threads(Memory *memory, pid_t pid) {
    for (bool found = true; found;) {
        g_autoptr(GArray) tids = proc_threads(pid);
        found = false;
        for (unsigned i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (session_thread(memory->session, tid) ||
                ptrace(PTRACE_SEIZE, tid, NULL, TRACE_OPTIONS))
                continue;
            thread_new(memory, pid, tid);
            found = true;
        }
    }
}

static bool is_settled(const Session *session, pid_t pid) {
    const Thread *thread = session_thread(session, pid);
    return !thread || thread->job_stopped ||
           (thread->memory->state != MEMORY_NEW && !thread->memory->arming_due);
}

static int attach(Session *session, AttachRequest request) {
    if (session_thread(session, request.pid))
        return 0;
    if (ptrace(PTRACE_SEIZE, request.pid, NULL, TRACE_OPTIONS))
        return errno;
    bool is_running = request.mode == ATTACH_RUNNING;
    Memory *memory = memory_new(session, is_running ? MEMORY_NEW : MEMORY_UNWATCHED);
    thread_new(memory, request.pid, request.pid);
    seize_other_threads(memory, request.pid);
    if (!is_running)
        return 0;
    // What is mapped already would never fault.
    memory->arming_due = memory->pager_refused = true;
    FOR_EACH_THREAD (thread, memory)
        thread_interrupt(thread);
    uint64_t deadline = clock_now() + SECOND;
    while (!is_settled(session, request.pid) && clock_now() < deadline)
        take_turn(session, LEAVING_POLL_MS);
    return 0;
}

static void serve_recorder(Session *session) {
    for (;;) {
        AttachRequest request;
        if (!take_turn(session, -1))
            continue;
        if (recv(session->control, &request, sizeof request, 0) != sizeof request)
            return;
        int answer = attach(session, request);
        send(session->control, &answer, sizeof answer, MSG_NOSIGNAL);
    }
}

static gboolean may_yet_stop(void *tid, void *value, void *unused) {
    (void)unused;
    const Thread *thread = value;
    return !thread->job_stopped && ((thread->dies_with_us && !thread->remainder) ||
                                    task_has_stop_pending(GPOINTER_TO_INT(tid)));
}

static gboolean dies_with_us(void *tid, void *thread, void *unused) {
    (void)tid, (void)unused;
    return ((const Thread *)thread)->dies_with_us;
}

static void drain_stops(Session *session) {
    while (handle_stops(session))
        continue;
}

static gboolean awaits_sharing(void *tid, void *value, void *unused) {
    (void)tid, (void)unused;
    const Thread *thread = value;
    return thread->memory->sharing_due && !thread->job_stopped && !thread->remainder;
}

static void undo_private_mappings(Session *session) {
    g_autoptr(GPtrArray) threads = session_threads(session);
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        pager_stop(thread->memory);
        thread->memory->sharing_due = thread->memory->made_private->len;
        if (thread->memory->sharing_due)
            thread_interrupt(thread);
    }
    uint64_t deadline = clock_now() + SECOND;
    while (g_hash_table_find(session->threads, awaits_sharing, NULL) && clock_now() < deadline)
        take_turn(session, LEAVING_POLL_MS);
}

// Exiting detaches every thread without waking it. Before that, no doorbell's signal may be on its
// way, and no thread may be set to die with us.
static void leave(Session *session) {
    session->ending = true;
    epoll_ctl(session->poller, EPOLL_CTL_DEL, session->control, NULL);
    undo_private_mappings(session);
    session->leaving = true;
    g_autoptr(GPtrArray) threads = session_threads(session);
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        thread->leaving = true;
        if (thread->memory->state != MEMORY_UNWATCHED)
            memory_unwatch(thread->memory);
        if (thread->dies_with_us)
            thread_interrupt(thread);
    }
    while (g_hash_table_find(session->threads, may_yet_stop, NULL))
        take_turn(session, LEAVING_POLL_MS);
    drain_stops(session);
    if (!g_hash_table_find(session->threads, dies_with_us, NULL))
        return;
    // A transfer that we are completing may block for long, and the recorder need not wait.
    close(session->events);
    close(session->control);
    session->events = session->control = -1;
    while (g_hash_table_find(session->threads, dies_with_us, NULL))
        take_turn(session, -1);
}

// Nothing that is aimed at the recorder, its terminal or its name may reach this process, and it
// keeps nobody's pipe open.
static void stand_apart(Session *session) {
    setsid();
    prctl(PR_SET_NAME, "page-supervisor");
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);

    int first = MAX(MAX(session->control, session->events), STDERR_FILENO) + 1;
    session->control = dup2(session->control, first);
    session->events = dup2(session->events, first + 1);
    close_range(0, first - 1, 0);
    close_range(first + 2, UINT_MAX, 0);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        open("/dev/null", O_RDWR);
    if (chdir("/"))
        _exit(1);

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

static void listen_to(const Session *session, int *fd) {
    epoll_ctl(session->poller, EPOLL_CTL_ADD, *fd, &(struct epoll_event){EPOLLIN, {.ptr = fd}});
}

void session_run(const SupervisorOptions *options, int control, int events, uint32_t *may_ring) {
    g_autofree char *status = proc_read(getpid(), "status", NULL);
    Session session = {
        .options = *options,
        .control = control,
        .events = events,
        .may_ring = may_ring,
        .threads = g_hash_table_new(NULL, NULL),
        .newborn = g_hash_table_new(NULL, NULL),
        .deferred = g_array_new(false, false, sizeof(Waited)),
        .debugger = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .own_filters = status_mask(status, "Seccomp_filters"),
    };
    stand_apart(&session);
    session.doorbells_work = doorbell_probe();
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    session.signals = signalfd(-1, &wanted, SFD_NONBLOCK);
    session.poller = epoll_create1(0);
    if (session.signals < 0 || session.poller < 0)
        _exit(1);
    listen_to(&session, &session.signals);
    listen_to(&session, &session.control);
    serve_recorder(&session);
    leave(&session);
    _exit(0);
}
