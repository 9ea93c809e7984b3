// The messages that a live recorder takes, and how they reach it: each recorder listens on a socket
// named after its pid, in a private runtime folder of its user. libptrac shares this code, so it
// needs libc alone and allocates nothing. What fails returns false or -1, and sets errno.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/un.h>

// A program may carry an older libptrac than the recorder: append, never renumber.
typedef enum {
    ASK_FLUSH, // text: the trace's real path
    ASK_MARK,  // text: the name
    ASK_STATUS,
    ASK_OFF,
    ASK_BEGIN,    // libptrac has admitted the tracer
    ASK_OWN_MARK, // as ASK_MARK, but only for a recorder that follows the asker
    ASK_LABEL,    // text: the name, or ""; values: the range's start and end
    ASK_PAUSE,    // values[0]: 1 to pause the recording of the asker, 0 to resume it
} Question;

typedef enum { ANSWER_NOT_MINE, ANSWER_DONE, ANSWER_FAILED } Answer;

enum { MAX_NAME = 1024, PATIENCE_MS = 5000, FOREVER = -1 };

// A text follows it on the wire.
typedef struct {
    uint64_t code; // a Question or an Answer
    uint64_t values[2];
} Head;

bool channel_send(int socket, Head head, const char *text);
// Cuts the text to `size` with its NUL. Fails with ECONNRESET once the other side has closed.
bool channel_receive(int socket, Head *head, char *text, size_t size, int patience_ms);

enum { MAX_FOLDER_PATH = 512 };

// Also gives the folder's path. Fails with EPERM if others could reach into it.
int channel_open_folder(bool create, char path[MAX_FOLDER_PATH]);
// Valid while the folder is open.
struct sockaddr_un channel_address(int folder, pid_t recorder);
int channel_connect(int folder, pid_t recorder);
// Asks every running recorder but `skipped`; returns how many said ANSWER_DONE.
unsigned channel_ask_all(Head question, const char *text, pid_t skipped);
