// The file that -o names. A failure loses nothing: an earlier file stays as it was until
// outfile_commit() succeeds. "-" is stdout; devices and pipes are written in place.
#pragma once

#include "decode/draft.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct {
    FILE *stream;
    off_t earlier_size; // of the file that is being appended to
    // The rest is private.
    char *path;
    Place place;
    Draft draft;
    bool appending;
} OutFile;

// Both refuse the file at `input` (which may be NULL), and traps that another user has laid.
OutFile *outfile_create(const char *path, const char *input, GError **error);
OutFile *outfile_append(const char *path, const char *input, GError **error);
// Without a commit, takes back what was written.
void outfile_free(OutFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutFile, outfile_free)

// Checks every write so far, closes the stream and puts the file in place.
bool outfile_commit(OutFile *file, GError **error);
// Puts it in place early, for a file that others read while it grows. Nothing is taken back then.
bool outfile_publish(OutFile *file, GError **error);
