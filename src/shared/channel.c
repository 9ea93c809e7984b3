#include "src/shared/channel.h"

#include "src/shared/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

bool channel_send(int socket, Head head, const char *text) {
    struct iovec parts[] = {{&head, sizeof head}, {(char *)text, strlen(text)}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static int64_t now_ms(void) {
    return (int64_t)(clock_now() / MILLISECOND);
}

// By a deadline, since the program's own timer may interrupt the wait again and again.
static bool await(int socket, int patience_ms) {
    int64_t deadline = now_ms() + patience_ms;
    for (int left = patience_ms; patience_ms == FOREVER || left >= 0;) {
        int count = poll(&(struct pollfd){socket, POLLIN}, 1, left);
        if (count > 0 || (count < 0 && errno != EINTR))
            return count > 0;
        if (patience_ms != FOREVER)
            left = count ? (int)(deadline - now_ms()) : -1;
    }
    errno = ETIMEDOUT;
    return false;
}

bool channel_receive(int socket, Head *head, char *text, size_t size, int patience_ms) {
    struct iovec parts[] = {{head, sizeof *head}, {text, size - 1}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    if (!await(socket, patience_ms))
        return false;
    ssize_t got = recvmsg(socket, &message, MSG_DONTWAIT);
    // A peer that left our question unread is reported ahead of what it had sent.
    if (got < 0 && errno == ECONNRESET)
        got = recvmsg(socket, &message, MSG_DONTWAIT);
    if (got >= (ssize_t)sizeof *head)
        text[got - sizeof *head] = 0;
    else if (got >= 0)
        errno = ECONNRESET;
    return got >= (ssize_t)sizeof *head;
}

static void close_keeping_errno(int fd) {
    int cause = errno;
    close(fd);
    errno = cause;
}

// Under su and sudo, XDG_RUNTIME_DIR may be another user's.
int channel_open_folder(bool create, char path[MAX_FOLDER_PATH]) {
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    struct stat status;
    if (!runtime || stat(runtime, &status) || status.st_uid != geteuid() ||
        snprintf(path, MAX_FOLDER_PATH, "%s/ptrace", runtime) >= MAX_FOLDER_PATH)
        snprintf(path, MAX_FOLDER_PATH, "/tmp/ptrace-%u", geteuid());
    if (create)
        mkdir(path, 0700);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 ||
        (!fstat(folder, &status) && status.st_uid == geteuid() && !(status.st_mode & 077)))
        return folder;
    close(folder);
    errno = EPERM;
    return -1;
}

// Through the descriptor, since a socket's path may be only 107 bytes long.
struct sockaddr_un channel_address(int folder, pid_t recorder) {
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/thread-self/fd/%d/%d", folder,
             recorder);
    return address;
}

int channel_connect(int folder, pid_t recorder) {
    struct sockaddr_un address = channel_address(folder, recorder);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 || !connect(connection, (struct sockaddr *)&address, sizeof address))
        return connection;
    if (errno == ECONNREFUSED) // left by a recorder that was killed
        unlink(address.sun_path);
    close_keeping_errno(connection);
    return -1;
}

// A `ptrace run` that was suspended in some other terminal must not hold everybody up.
static bool is_stopped(pid_t pid) {
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, sizeof text);
    close(fd);
    const char *name_end = size > 2 ? memrchr(text, ')', size - 2) : NULL;
    return name_end && name_end[2] == 'T';
}

static bool ask(int folder, pid_t recorder, Head question, const char *text) {
    int connection = is_stopped(recorder) ? -1 : channel_connect(folder, recorder);
    if (connection < 0)
        return false;
    Head answer;
    bool is_done = channel_send(connection, question, text) &&
                   channel_receive(connection, &answer, &(char){0}, 1, PATIENCE_MS) &&
                   answer.code == ANSWER_DONE;
    close(connection);
    return is_done;
}

unsigned channel_ask_all(Head question, const char *text, pid_t skipped) {
    union {
        char bytes[MAX_FOLDER_PATH];
        struct dirent64 alignment;
    } buffer;
    int folder = channel_open_folder(false, buffer.bytes);
    if (folder < 0)
        return 0;
    unsigned done = 0;
    for (ssize_t size; (size = getdents64(folder, buffer.bytes, sizeof buffer)) > 0;) {
        const struct dirent64 *entry;
        for (ssize_t at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(buffer.bytes + at);
            pid_t recorder = (pid_t)strtol(entry->d_name, NULL, 10);
            done += recorder > 0 && recorder != skipped && ask(folder, recorder, question, text);
        }
    }
    close(folder);
    return done;
}
