#include "src/record/intake.h"

#include "src/record/clock.h"

#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DROP_STACKS_ABOVE = 16 << 20, DROP_SAMPLES_ABOVE = 30 << 20 };
enum { BUSY_INTERVAL_MS = 4, IDLE_INTERVAL_MS = 25, BUSY_ROUNDS = 4 };
// The kernel reads the clock a moment before it makes an event visible.
static const uint64_t PUBLISHING_DELAY = MILLISECOND / 2;

typedef struct {
    Feed *feed;
    void *state;
    Queue queue;
} Stream;

typedef struct {
    const Event *event;
    Queue *queue;
} Head;

struct Intake {
    GPtrArray *streams; // the first is the recorder's own, and has no feed
    Head *heap;
    GMutex feeding;
    GThread *thread;
    int epoll, ready, stop;
    atomic_size_t bytes_held;
    _Atomic uint64_t complete_to;
};

static void stream_free(void *stream) {
    queue_clear(&((Stream *)stream)->queue);
    g_free(stream);
}

Intake *intake_new(void) {
    Intake *intake = g_new0(Intake, 1);
    intake->streams = g_ptr_array_new_with_free_func(stream_free);
    intake->epoll = epoll_create1(EPOLL_CLOEXEC);
    intake->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    intake->stop = eventfd(0, EFD_CLOEXEC);
    intake_wake_on(intake, intake->stop);
    intake_add_feed(intake, NULL, NULL);
    return intake;
}

void intake_free(Intake *intake) {
    if (!intake)
        return;
    eventfd_write(intake->stop, 1);
    if (intake->thread)
        g_thread_join(intake->thread);
    close(intake->epoll);
    close(intake->ready);
    close(intake->stop);
    g_ptr_array_unref(intake->streams);
    g_free(intake->heap);
    g_free(intake);
}

void intake_add_feed(Intake *intake, Feed *feed, void *state) {
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){feed, state};
    queue_init(&stream->queue, &intake->bytes_held);
    g_ptr_array_add(intake->streams, stream);
    intake->heap = g_renew(Head, intake->heap, intake->streams->len);
}

void intake_wake_on(Intake *intake, int fd) {
    epoll_ctl(intake->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

Queue *intake_own_queue(Intake *intake) {
    return &((Stream *)intake->streams->pdata[0])->queue;
}

int intake_fd(const Intake *intake) {
    return intake->ready;
}

// Returns whether anything came.
static bool run_feeds(Intake *intake) {
    g_mutex_lock(&intake->feeding);
    uint64_t start = clock_now();
    bool came = false;
    for (unsigned i = 1; i < intake->streams->len; i++) {
        Stream *stream = intake->streams->pdata[i];
        Queue before = {.last = stream->queue.last, .written = stream->queue.written};
        size_t held = intake->bytes_held;
        stream->feed(stream->state, &stream->queue,
                     (held > DROP_STACKS_ABOVE) + (held > DROP_SAMPLES_ABOVE));
        queue_publish(&stream->queue);
        came |= before.last != stream->queue.last || before.written != stream->queue.written;
    }
    intake->complete_to = start - PUBLISHING_DELAY;
    g_mutex_unlock(&intake->feeding);
    return came;
}

// A ring fills in milliseconds, so this thread must not wait its turn behind the traced program.
// Anyone may ask for a short slice, which preempts on waking (Linux 6.12); root also gets weight.
static void hurry(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {sizeof attributes, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
                    .runtime = MILLISECOND / 2};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);
}

static void *collect(void *argument) {
    Intake *intake = argument;
    hurry();
    for (int busy = BUSY_ROUNDS;;) {
        struct epoll_event woken[16];
        int count = epoll_wait(intake->epoll, woken, G_N_ELEMENTS(woken),
                               busy ? BUSY_INTERVAL_MS : IDLE_INTERVAL_MS);
        for (int i = 0; i < count; i++) {
            if (woken[i].data.fd == intake->stop)
                return NULL;
            if (woken[i].events & EPOLLHUP)
                epoll_ctl(intake->epoll, EPOLL_CTL_DEL, woken[i].data.fd, NULL);
        }
        busy = run_feeds(intake) ? BUSY_ROUNDS : MAX(busy - 1, 0);
        if (busy)
            eventfd_write(intake->ready, 1);
    }
}

// The thread takes no signal, so that the recorder's own can block them for the whole process.
void intake_start(Intake *intake) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    intake->thread = g_thread_new("ptrace-collect", collect, intake);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void intake_catch_up(Intake *intake) {
    g_usleep(PUBLISHING_DELAY / 1000);
    run_feeds(intake);
}

static void sift_down(Head *heap, size_t count, size_t at) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].event->time < heap[child].event->time;
        if (heap[at].event->time <= heap[child].event->time)
            return;
        Head parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

uint64_t intake_deliver(Intake *intake, EventHandler *handler, void *context) {
    eventfd_t signals;
    eventfd_read(intake->ready, &signals);
    queue_publish(intake_own_queue(intake));
    uint64_t limit = intake->complete_to;
    Head *heap = intake->heap;
    size_t count = 0;
    for (unsigned i = 0; i < intake->streams->len; i++) {
        Queue *queue = &((Stream *)intake->streams->pdata[i])->queue;
        heap[count] = (Head){queue_peek(queue), queue};
        count += heap[count].event != NULL;
    }
    for (size_t at = count / 2; at--;)
        sift_down(heap, count, at);

    while (count && heap->event->time <= limit) {
        handler(context, heap->event);
        queue_pop(heap->queue, heap->event);
        if (!(heap->event = queue_peek(heap->queue)))
            *heap = heap[--count];
        sift_down(heap, count, 0);
    }
    return limit;
}
