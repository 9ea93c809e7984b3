// What this kernel allows this user, found by trying.
#pragma once

#include "decode/error.h"

typedef struct {
    const char *name;
    const char *gives;
    // The error gives the cause, and the remedy if there is one.
    bool (*probe)(GError **error);
} Feature;

// Ends with {0}.
extern const Feature features[];
