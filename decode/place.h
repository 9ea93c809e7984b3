// Where a file is to be written. Root often writes in other people's folders, so the way there is
// checked a step at a time, and the folder is held open so that nobody can swap it afterwards.
#pragma once

#include "decode/error.h"

#include <sys/stat.h>

typedef struct {
    int folder;
    char *name; // within it; NULL in a place that was never found
    bool exists;
    struct stat status; // if it exists
    bool is_descriptor; // a name such as /dev/fd/3, which stands for a file that is open already
    bool is_planted;    // another user's file, in a folder where anyone may write
} Place;

// Refuses a symbolic link that another user may have laid as a trap. With `follows_name` false, a
// link at the end of the path is itself the place. Clear the place whatever the result.
bool place_find(Place *place, const char *path, bool follows_name, GError **error);
void place_clear(Place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

// Opens the very file that was found there; -1 and errno on a failure.
int place_open(const Place *place, int flags);
