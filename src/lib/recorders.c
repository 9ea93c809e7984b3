// The process's own recording, from ptrac_on() to ptrac_off().
#include "src/lib/recorders.h"

#include "ptrac/ptrac.h"
#include "src/lib/error.h"
#include "src/lib/spawn.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

// A socket of its own keeps the recorder in reach after setuid and chroot.
static struct {
    pid_t owner, recorder;
    Spawned spawned;
    struct stat socket;
    char failure[MAX_ERROR]; // the last words of a recorder that ended early
} own;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    int saved_errno, cancel_state;
} Call;

static Call enter(void) {
    Call call = {errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call.cancel_state);
    pthread_mutex_lock(&lock);
    return call;
}

static int leave(Call call, int result) {
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(call.cancel_state, NULL);
    errno = call.saved_errno;
    return result;
}

static bool is_on(void) {
    return own.owner && own.owner == getpid();
}

// The program may have closed all descriptors, and have a file of its own at that number.
static bool has_socket(void) {
    struct stat now;
    return !fstat(own.spawned.socket, &now) && now.st_dev == own.socket.st_dev &&
           now.st_ino == own.socket.st_ino;
}

static void forget(void) {
    if (own.owner && has_socket())
        close(own.spawned.socket);
    own.owner = own.recorder = 0;
}

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork(void) {
    pthread_mutex_unlock(&lock);
}

static void in_child(void) {
    forget();
    after_fork();
}

// A child that was forked in the middle of a call would hold the recorder's end of the socket open.
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork, in_child);
}

// The socket's end tells that the recorder has let go of everything.
static void await_exit(int socket) {
    for (Head unasked; channel_receive(socket, &unasked, &(char){0}, 1, FOREVER);)
        continue;
}

static int begin(const char *trace, const char *const *options) {
    Spawned spawned;
    Head greeting, answer;
    if (is_on())
        return refuse("tracing is already on; call ptrac_off() first");
    if (spawn_recorder(&spawned, trace, options, &greeting))
        return -1;
    pid_t recorder = (pid_t)greeting.values[0], tracer = (pid_t)greeting.values[1];
    if (tracer)
        prctl(PR_SET_PTRACER, tracer);
    // Written before the recording starts, so as to cause no fault in it.
    memset(&own, 0, sizeof own);
    bool has_begun = channel_send(spawned.socket, (Head){ASK_BEGIN}, "") &&
                     channel_receive(spawned.socket, &answer, &(char){0}, 1, FOREVER);
    if (has_begun) {
        own.owner = getpid();
        own.recorder = recorder;
        own.spawned = spawned;
        fstat(spawned.socket, &own.socket);
    } else {
        spawn_explain(&spawned);
        spawn_reap(&spawned);
        close(spawned.socket);
    }
    close(spawned.messages);
    return has_begun ? 0 : -1;
}

int ptrac_on(const char *trace, const char *const *options) {
    Call call = enter();
    return leave(call, begin(trace, options));
}

static int connect_again(void) {
    int folder = channel_open_folder(false, (char[MAX_FOLDER_PATH]){0});
    if (folder < 0)
        return -1;
    int connection = channel_connect(folder, own.recorder);
    close(folder);
    return connection;
}

// A recorder that has ended has left its last words in the socket, so sending may fail.
static bool ask_own(Head question, const char *text) {
    bool is_lasting = has_socket();
    int socket = is_lasting ? own.spawned.socket : connect_again();
    if (socket < 0)
        return false;
    Head answer = {ANSWER_NOT_MINE};
    char words[MAX_ERROR];
    channel_send(socket, question, text);
    channel_receive(socket, &answer, words, sizeof words, FOREVER);
    if (answer.code == ANSWER_FAILED)
        memcpy(own.failure, words, sizeof words);
    if (question.code == ASK_OFF)
        await_exit(socket);
    if (!is_lasting)
        close(socket);
    return answer.code == ANSWER_DONE;
}

static int end(void) {
    if (!is_on())
        return refuse("tracing is not on: this process has not called ptrac_on()");
    bool is_whole = ask_own((Head){ASK_OFF}, ""), has_ended = is_whole || has_socket();
    if (has_ended)
        spawn_reap(&own.spawned);
    forget();
    if (is_whole)
        return 0;
    return refuse("%s", *own.failure ? own.failure
                        : has_ended
                            ? "the recorder was killed; the trace holds what it had recorded"
                            : "the recorder is out of reach, as its socket was closed");
}

int ptrac_off(void) {
    Call call = enter();
    return leave(call, end());
}

// Whoever waits for the program then finds the trace complete. The lock is held if a signal's
// handler exits in the middle of a call; the recorder then ends by itself, as after a crash.
__attribute__((destructor)) static void end_at_exit(void) {
    if (!is_on() || pthread_mutex_trylock(&lock))
        return;
    pthread_mutex_unlock(&lock);
    ptrac_off();
}

int ask_recorders(Head question, const char *text) {
    Call call = enter();
    pid_t recorder = is_on() ? own.recorder : 0;
    int done = recorder && ask_own(question, text);
    return leave(call, done + (int)channel_ask_all(question, text, recorder));
}
