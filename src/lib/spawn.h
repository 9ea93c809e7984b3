// Starts the recorder so that it never becomes the program's child.
#pragma once

#include "src/shared/channel.h"

typedef struct {
    int socket;   // to the recorder
    int messages; // a file that holds what it printed
    pid_t parent; // of the recorder, until spawn_reap(); else 0
    void *stack;  // of that parent
} Spawned;

// Runs `ptrace on --library`, and waits for its greeting. Returns 0, or -1 with nothing left over.
int spawn_recorder(Spawned *spawned, const char *trace, const char *const *options, Head *greeting);
// For a recorder that ends without a word on its socket: refuses with what it printed.
int spawn_explain(const Spawned *spawned);
// Call once the recorder is ending. Leaves the descriptors to the caller.
void spawn_reap(Spawned *spawned);
