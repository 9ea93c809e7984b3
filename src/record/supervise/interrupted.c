#include "src/record/supervise/interrupted.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

// The kernel's own codes, which a program never sees.
enum { RESTART_FIRST = 512, RESTART_UNLESS_HANDLED = 514, RESTART_LAST = 516 };

// The rest of a transfer, done a piece at a time by calls of our making.
struct Remainder {
    Machine original; // at the return of the program's call
    Call piece;       // with its buffer and length in arguments 1 and 2
    int64_t done;
    unsigned at, count;
    struct iovec pieces[];
};

static bool is_interruption(int64_t result) {
    return result == -EINTR || (result <= -RESTART_FIRST && result >= -RESTART_LAST);
}

bool call_was_interrupted(Call call) {
    return call.number != NO_CALL && is_interruption(call.result);
}

// In nanoseconds, or 0 if there is none that we know of.
static uint64_t timeout_of(const Thread *thread, const Call *call, int64_t *result) {
    int argument;
    switch (call->number) {
    case SYS_epoll_pwait:
        return MAX((int)call->arguments[3], 0) * 1000000ULL;
    case SYS_epoll_pwait2:
        argument = 3;
        break;
    case SYS_io_getevents:
        argument = 4;
        break;
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
        argument = call->number == SYS_semtimedop ? 3 : 2;
        *result = -EAGAIN;
        break;
    default:
        return 0;
    }
    struct timespec timeout;
    if (!thread_read(thread, call->arguments[argument], &timeout, sizeof timeout) ||
        timeout.tv_sec > INT_MAX)
        return 0;
    return timeout.tv_sec * 1000000000ULL + timeout.tv_nsec;
}

// A restarted call waits its whole timeout again, so an alarm ends it on time.
static void repeat_call(Thread *thread, Machine *machine, const Call *call) {
    int64_t timed_out = 0;
    uint64_t timeout = timeout_of(thread, call, &timed_out), now = clock_now();
    if (!thread->repeating && !thread->stops_at_calls)
        thread->called_at = now;
    thread->repeating = !timeout || now < thread->called_at + timeout;
    thread_set_alarm(thread, thread->repeating && timeout ? thread->called_at + timeout : 0);
    machine_set_result(machine, thread->repeating ? -RESTART_UNLESS_HANDLED : timed_out);
    machine_set(thread->tid, machine);
}

static Remainder *remainder_new(const Thread *thread, const Call *call) {
    const uint64_t *arguments = call->arguments;
    Call piece = {SYS_write, {arguments[0]}};
    struct msghdr message = {0};
    switch (call->number) {
    case SYS_write:
        break;
    case SYS_writev:
        message = (struct msghdr){.msg_iov = (void *)arguments[1], .msg_iovlen = arguments[2]};
        break;
    case SYS_sendto:
        piece = (Call){SYS_sendto, {arguments[0], 0, 0, arguments[3]}};
        break;
    case SYS_sendmsg:
        piece = (Call){SYS_sendto, {arguments[0], 0, 0, arguments[2]}};
        if (!thread_read(thread, arguments[1], &message, sizeof message))
            return NULL;
        break;
    case SYS_recvfrom:
        piece = (Call){SYS_recvfrom, {arguments[0], 0, 0, arguments[3]}};
        int type_flags = MSG_WAITALL | MSG_PEEK;
        if ((arguments[3] & type_flags) != MSG_WAITALL)
            return NULL;
        break;
    default:
        return NULL;
    }
    unsigned count = message.msg_iov ? MIN(message.msg_iovlen, IOV_MAX) : 1;
    Remainder *rest = g_malloc(sizeof *rest + MAX(count, 1) * sizeof(struct iovec));
    *rest = (Remainder){.piece = piece, .count = count};
    rest->pieces[0] = (struct iovec){(void *)arguments[1], arguments[2]};
    if (message.msg_iov &&
        !thread_read(thread, (uint64_t)message.msg_iov, rest->pieces, count * sizeof(struct iovec)))
        rest->count = 0;
    return rest;
}

// Returns whether anything remains.
static bool advance(Remainder *rest, uint64_t bytes) {
    rest->done += (int64_t)bytes;
    for (; rest->at < rest->count; rest->at++) {
        struct iovec *piece = &rest->pieces[rest->at];
        uint64_t step = MIN(bytes, piece->iov_len);
        *piece = (struct iovec){(char *)piece->iov_base + step, piece->iov_len - step};
        bytes -= step;
        if (piece->iov_len)
            return true;
    }
    return false;
}

static void start_piece(Thread *thread) {
    Remainder *rest = thread->remainder;
    Machine machine = rest->original;
    rest->piece.arguments[1] = (uint64_t)rest->pieces[rest->at].iov_base;
    rest->piece.arguments[2] = rest->pieces[rest->at].iov_len;
    machine_prepare_call(&machine, machine_call_instruction(&rest->original), &rest->piece);
    machine_set(thread->tid, &machine);
}

static void finish_transfer(Thread *thread) {
    g_autofree Remainder *rest = g_steal_pointer(&thread->remainder);
    machine_set_result(&rest->original, rest->done);
    machine_forget_call(&rest->original);
    machine_set(thread->tid, &rest->original);
}

void interrupted_needlessly(Thread *thread) {
    Machine machine;
    if (!machine_get(thread->tid, &machine) || !machine_is_64_bit(&machine))
        return;
    Call call = machine_call(&machine);
    if (call.number < 0 || call.number == SYS_close)
        return;
    if (call.result == -EINTR) {
        repeat_call(thread, &machine, &call);
        return;
    }
    g_autofree Remainder *rest = call.result > 0 ? remainder_new(thread, &call) : NULL;
    if (!rest || !advance(rest, call.result))
        return;
    rest->original = machine;
    thread->remainder = g_steal_pointer(&rest);
    thread_set_dies_with_us(thread, true);
    start_piece(thread);
}

void interrupted_rightly(Thread *thread) {
    Machine machine;
    thread->repeating = false;
    thread_set_alarm(thread, 0);
    if (thread->remainder) {
        finish_transfer(thread);
    } else if (machine_get(thread->tid, &machine)) {
        // The call is over. A later stop must not take it up again, as for the SIGCONT after a
        // stop, nor mistake a handler's registers for its arguments.
        Call call = machine_call(&machine);
        if (call.result == -EINTR || !call_was_interrupted(call)) {
            machine_forget_call(&machine);
            machine_set(thread->tid, &machine);
        }
    }
}

bool interrupted_call_exits(Thread *thread, int64_t result) {
    if (result != -EINTR) {
        thread->repeating = false;
        thread_set_alarm(thread, 0);
    }
    if (!thread->remainder)
        return false;
    if (is_interruption(result) || (result > 0 && advance(thread->remainder, result)))
        start_piece(thread);
    else
        finish_transfer(thread);
    return true;
}
