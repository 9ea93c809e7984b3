// How ptrace commands reach the user's live recorders. Each recorder listens in the folder of
// channel.h; the one that `ptrace on` started also holds a lock on a file there.
#pragma once

#include "decode/error.h"
#include "src/shared/channel.h"

enum { MAX_MESSAGE = 1 << 15 };

typedef struct {
    Head head;
    char text[MAX_MESSAGE];
} Message;

// Has the recorder of this trace, if it has one, write what it holds.
void session_flush(const char *path);
// Fails if the recorder is gone, or does not answer in time.
bool session_ask(pid_t recorder, Question question, Message *answer, GError **error);

// The recorder's side. The listener is non-blocking.
int session_listen(GError **error);
void session_unlisten(int listener);
// Returns the connection to a new asker, or -1.
int session_accept(int listener);
// Fails if the asker has gone, or says nothing.
bool session_hear(int connection, Message *question);
// The process at the other end, or 0 if this is no socket.
pid_t session_peer(int connection);

// What is known of the background recorder.
typedef struct {
    bool exists, is_alive;
    pid_t pid;
    char *path;       // of its trace
    Answer result;    // if it ended by itself
    char *last_words; // NULL if it had no time for any
} Background;

void background_clear(Background *background);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Background, background_clear)

bool background_read(Background *background, GError **error);
// Takes the lock, which lasts while the descriptor is open; -1 if a recorder has it.
int background_claim(GError **error);
// Whether the runtime folder was removed, as at a logout, so that no command finds the recorder.
bool background_is_lost(int claim);
// With NULL `path`, says that there is no recording. `last_words` may be NULL.
void background_write(int claim, const char *path, Answer result, const char *last_words);
