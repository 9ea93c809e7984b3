// The state of a live process's pages, or of a file's, found without disturbing any.
#pragma once

#include "decode/error.h"

#include <stdint.h>
#include <sys/types.h>

typedef enum {
    PAGES_ALL,
    PAGES_RESIDENT,
    PAGES_SWAPPED,
    PAGES_WIRED,
    PAGES_HUGE,
    PAGES_DIRTY,
    PAGE_STATE_COUNT,
} PageState;

enum { PAGES_UNKNOWN = -1 };

typedef struct {
    char *region;
    char protection[sizeof "rwxp"];
    int64_t pages[PAGE_STATE_COUNT];
} RegionPages;

// RegionPages for each name and protection, the most resident first. They own their names.
GArray *process_pages(pid_t pid, GError **error);

// Leaves PAGES_UNKNOWN for what the kernel does not tell, or would lie about.
bool file_pages(const char *path, int64_t pages[PAGE_STATE_COUNT], GError **error);
