#pragma once

#include <stdbool.h>

// Whether the text matches one of the shell patterns, which end with NULL. The list may be NULL.
bool globs_match(const char *const *globs, const char *text);

#define GLOBS(...) ((const char *const[]){__VA_ARGS__, NULL})
