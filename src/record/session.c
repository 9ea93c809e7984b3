#include "src/record/session.h"

#include "decode/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_folder(bool create, GError **error) {
    char path[MAX_FOLDER_PATH];
    int folder = channel_open_folder(create, path);
    if (folder < 0 && errno == EPERM)
        fail(error, "%s is not a private folder of yours; remove it, or set XDG_RUNTIME_DIR", path);
    else if (folder < 0)
        fail_errno(error, "cannot use %s for the recorder's state", path);
    return folder;
}

bool session_ask(pid_t recorder, Question question, Message *answer, GError **error) {
    int folder = open_folder(false, error);
    if (folder < 0)
        return false;
    // Completing a trace takes as long as it takes.
    int patience = question == ASK_OFF ? FOREVER : PATIENCE_MS;
    int connection = channel_connect(folder, recorder);
    bool answered = connection >= 0 && channel_send(connection, (Head){question}, "") &&
                    channel_receive(connection, &answer->head, answer->text, MAX_MESSAGE, patience);
    if (!answered)
        fail_errno(error, "the recorder (pid %d) does not answer", recorder);
    if (connection >= 0)
        close(connection);
    close(folder);
    return answered;
}

void session_flush(const char *path) {
    g_autofree char *absolute = trace_is_live(path) ? realpath(path, NULL) : NULL;
    if (absolute)
        channel_ask_all((Head){ASK_FLUSH}, absolute, 0);
}

int session_listen(GError **error) {
    int folder = open_folder(true, error);
    if (folder < 0)
        return -1;
    // Bound under another name: one that refuses a connection is taken for dead.
    struct sockaddr_un address = channel_address(folder, getpid()), draft = address;
    g_snprintf(draft.sun_path, sizeof draft.sun_path, "/proc/self/fd/%d/new-%d", folder, getpid());
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    unlink(draft.sun_path);
    if (bind(listener, &draft, sizeof draft) || listen(listener, SOMAXCONN) ||
        rename(draft.sun_path, address.sun_path)) {
        fail_errno(error, "cannot listen for other ptrace commands");
        close(listener);
        listener = -1;
    }
    close(folder);
    return listener;
}

void session_unlisten(int listener) {
    int folder = listener < 0 ? -1 : open_folder(false, NULL);
    if (folder >= 0) {
        unlink(channel_address(folder, getpid()).sun_path);
        close(folder);
    }
    if (listener >= 0)
        close(listener);
}

int session_accept(int listener) {
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
}

bool session_hear(int connection, Message *question) {
    enum { HEARING_MS = 1000 };
    return channel_receive(connection, &question->head, question->text, MAX_MESSAGE, HEARING_MS);
}

pid_t session_peer(int connection) {
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

// The file holds the trace's path, a NUL and, once the recorder has ended, an Answer and its text.
static int open_state(GError **error) {
    int folder = open_folder(true, error);
    if (folder < 0)
        return -1;
    int state = openat(folder, "on", O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_CREAT, 0600);
    if (state < 0)
        fail_errno(error, "cannot open the recorder's state");
    close(folder);
    return state;
}

void background_clear(Background *background) {
    g_free(background->path);
    g_free(background->last_words);
}

bool background_read(Background *background, GError **error) {
    *background = (Background){0};
    int state = open_state(error);
    if (state < 0)
        return false;
    // The kernel names the lock's holder, so the pid cannot be a stale one.
    struct flock lock = {F_WRLCK};
    background->is_alive = !fcntl(state, F_GETLK, &lock) && lock.l_type != F_UNLCK;
    background->pid = lock.l_pid;
    g_autofree char *text = g_malloc0(2 * MAX_MESSAGE);
    ssize_t size = read(state, text, 2 * MAX_MESSAGE - 2);
    close(state);
    background->exists = size > 0 || background->is_alive;
    background->path = g_strdup(text);
    const char *ending = text + strlen(text) + 1;
    background->result = (unsigned char)*ending;
    background->last_words = *ending ? g_strdup(ending + 1) : NULL;
    return true;
}

int background_claim(GError **error) {
    int state = open_state(error);
    if (state < 0 || !fcntl(state, F_SETLK, &(struct flock){F_WRLCK}))
        return state;
    close(state);
    fail(error, "tracing is already on; see 'ptrace status', or end it with 'ptrace off'");
    return -1;
}

bool background_is_lost(int claim) {
    struct stat status;
    return !fstat(claim, &status) && !status.st_nlink;
}

void background_write(int claim, const char *path, Answer result, const char *last_words) {
    g_autoptr(GString) text = g_string_new(path);
    if (last_words)
        g_string_append_printf(g_string_append_c(text, 0), "%c%s", result, last_words);
    // Nothing more can be done where even this fails.
    (void)!(ftruncate(claim, 0) || pwrite(claim, text->str, text->len, 0));
}
