#include "src/record/source/pipe.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void feed(void *state, Queue *queue, G_GNUC_UNUSED Pressure pressure) {
    EventPipe *pipe = state;
    ssize_t size;
    while ((size = read(pipe->fd, pipe->bytes + pipe->held, sizeof pipe->bytes - pipe->held)) > 0) {
        const char *at = pipe->bytes, *end = at + pipe->held + size;
        for (const Event *event;
             end - at >= (ssize_t)sizeof *event && (event = (const Event *)at)->size <= end - at;
             at += event->size)
            memcpy(queue_add(queue, *event), event, event->size);
        pipe->held = end - at;
        memmove(pipe->bytes, at, pipe->held);
    }
    pipe->has_ended = !size;
}

EventPipe *event_pipe_connect(int fd, Intake *intake) {
    EventPipe *pipe = g_new0(EventPipe, 1);
    pipe->fd = fd;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    intake_add_feed(intake, feed, pipe);
    intake_wake_on(intake, fd);
    return pipe;
}
