// A new file that takes its place only when it is ready. Until then it has no name, where the file
// system allows that, so that a killed process leaves nothing behind. Failures set errno.
#pragma once

#include "decode/place.h"

// All zeros is none.
typedef struct {
    const Place *place; // must outlast the draft
    int fd;
    char name[24]; // or ""
} Draft;

// Returns a descriptor for writing, which is the caller's to close at any time; or -1.
int draft_begin(Draft *draft, const Place *place, mode_t mode);
// Replaces the file at the place, or first renames that to `keep_as` unless this is NULL.
bool draft_publish(Draft *draft, const char *keep_as);
// Removes the file, unless it was published.
void draft_clear(Draft *draft);
