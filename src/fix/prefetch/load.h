// Brings a prefetch list's ranges into the page cache.
#pragma once

#include "src/fix/prefetch/list.h"

typedef struct Loader Loader;

// Hears once of each file that is skipped.
typedef void SkipHandler(const char *path, const char *reason);

Loader *loader_new(const PrefetchList *list, SkipHandler *on_skip);
void loader_free(Loader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loader, loader_free)

// For a process that is about to exec: asks for the first ranges, and leaves the rest of a long
// list to a process in the background. Every file has been checked when it returns.
void loader_start(Loader *loader);
// Returns the bytes that are loaded, once they all are.
uint64_t loader_load(Loader *loader);
