#include "src/record/session.h"

#include "decode/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5 };

// Under su and sudo, XDG_RUNTIME_DIR may be another user's.
static int open_folder(bool create, GError **error) {
    const char *runtime = g_getenv("XDG_RUNTIME_DIR");
    struct stat status;
    bool is_ours = runtime && !stat(runtime, &status) && status.st_uid == geteuid();
    g_autofree char *path = is_ours ? g_build_filename(runtime, "ptrace", NULL)
                                    : g_strdup_printf("/tmp/ptrace-%u", geteuid());
    if (create)
        mkdir(path, 0700);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) {
        fail_errno(error, "cannot use %s for the recorder's state", path);
        return -1;
    }
    if (fstat(folder, &status) || status.st_uid != geteuid() || status.st_mode & 077) {
        close(folder);
        fail(error, "%s is not a private folder of yours; remove it, or set XDG_RUNTIME_DIR", path);
        return -1;
    }
    return folder;
}

// Through the descriptor, since a socket's path may be only 107 bytes long.
static struct sockaddr_un socket_address(int folder, pid_t recorder) {
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%d", folder, recorder);
    return address;
}

static void be_patient(int socket, int seconds) {
    struct timeval limit = {seconds};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

static bool send_message(int socket, uint32_t code, const char *text) {
    Message message = {code};
    g_strlcpy(message.text, text, sizeof message.text);
    return send(socket, &message, sizeof code + strlen(message.text), MSG_NOSIGNAL) > 0;
}

static bool receive_message(int socket, Message *message) {
    ssize_t size = TEMP_FAILURE_RETRY(recv(socket, message, sizeof *message - 1, 0));
    if (size >= (ssize_t)sizeof message->code)
        message->text[size - sizeof message->code] = 0;
    else if (size >= 0)
        errno = ECONNRESET;
    return size >= (ssize_t)sizeof message->code;
}

static bool ask_in(int folder, pid_t recorder, Question question, const char *text,
                   Message *answer) {
    struct sockaddr_un address = socket_address(folder, recorder);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    // Completing a trace takes as long as it takes.
    be_patient(connection, question == ASK_OFF ? 0 : PATIENCE_SECONDS);
    bool answered = !connect(connection, &address, sizeof address) &&
                    send_message(connection, question, text) && receive_message(connection, answer);
    int cause = errno;
    close(connection);
    if (!answered && cause == ECONNREFUSED) // left by a recorder that was killed
        unlink(address.sun_path);
    errno = cause;
    return answered;
}

bool session_ask(pid_t recorder, Question question, const char *text, Message *answer,
                 GError **error) {
    int folder = open_folder(false, error);
    if (folder < 0)
        return false;
    bool answered = ask_in(folder, recorder, question, text, answer) ||
                    fail_errno(error, "the recorder (pid %d) does not answer", recorder);
    close(folder);
    return answered;
}

unsigned session_ask_all(Question question, const char *text) {
    int folder = open_folder(false, NULL);
    if (folder < 0)
        return 0;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    unsigned done = 0;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        Message answer;
        pid_t recorder = (pid_t)strtol(name, NULL, 10);
        done += recorder && ask_in(folder, recorder, question, text, &answer) &&
                answer.code == ANSWER_DONE;
    }
    close(folder);
    return done;
}

void session_flush(const char *path) {
    g_autofree char *absolute = trace_is_live(path) ? realpath(path, NULL) : NULL;
    if (absolute)
        session_ask_all(ASK_FLUSH, absolute);
}

int session_listen(GError **error) {
    int folder = open_folder(true, error);
    if (folder < 0)
        return -1;
    // Bound under another name: one that refuses a connection is taken for dead.
    struct sockaddr_un address = socket_address(folder, getpid()), draft = address;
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
        unlink(socket_address(folder, getpid()).sun_path);
        close(folder);
    }
    if (listener >= 0)
        close(listener);
}

int session_accept(int listener, Message *question, pid_t *asker) {
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0)
        return -1;
    struct ucred peer;
    be_patient(connection, 1);
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
        !receive_message(connection, question)) {
        close(connection);
        return -1;
    }
    *asker = peer.pid;
    return connection;
}

void session_answer(int connection, Answer answer, const char *text) {
    send_message(connection, answer, text);
    close(connection);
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
    background->result = *ending;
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

void background_write(int claim, const char *path, Answer result, const char *last_words) {
    g_autoptr(GString) text = g_string_new(path);
    if (last_words)
        g_string_append_printf(g_string_append_c(text, 0), "%c%s", result, last_words);
    // Nothing more can be done where even this fails.
    (void)!(ftruncate(claim, 0) || pwrite(claim, text->str, text->len, 0));
}
