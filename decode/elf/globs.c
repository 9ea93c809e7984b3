#include "decode/elf/globs.h"

#include <fnmatch.h>
#include <string.h>

bool globs_match(const char *const *globs, const char *text) {
    for (; globs && *globs; globs++) {
        // Most fail on their literal start, and fnmatch is slow to find that out.
        if (!strncmp(*globs, text, strcspn(*globs, "*?[\\")) && !fnmatch(*globs, text, 0))
            return true;
    }
    return false;
}
