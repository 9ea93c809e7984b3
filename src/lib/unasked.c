#include "src/lib/unasked.h"

#include "ptrac/ptrac.h"
#include "src/lib/error.h"
#include "src/shared/step_pool.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { MOST_WORDS = 64, LONGEST_OPTIONS = 4096 };

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static int begin(const char *mode) {
    const char *words[MOST_WORDS + 1] = {0}, **next = words;
    if (!strcmp(mode, "profile"))
        *next++ = "--profile";
    else if (strcmp(mode, "faults") != 0)
        return refuse("PTRAC_MODE must be faults, profile or off");
    char options[LONGEST_OPTIONS], *rest = options;
    bool fits =
        snprintf(options, sizeof options, "%s", setting("PTRAC_OPTIONS", "")) < (int)sizeof options;
    while (fits && (*next = strtok_r(rest, " \t\n", &rest)))
        fits = ++next < words + MOST_WORDS;
    return fits ? ptrac_on(setting("PTRAC_OUTPUT", NULL), words)
                : refuse("PTRAC_OPTIONS is too long");
}

// A set-uid program must not write a trace wherever its caller likes. Resuming changes nothing at
// a program's start, and tells whether a recorder follows it: one that its parent started, say.
void record_unasked(void) {
    static bool has_tried;
    int saved_errno = errno;
    const char *mode = setting("PTRAC_MODE", "faults");
    bool is_wanted = !has_tried && !getauxval(AT_SECURE) && strcmp(mode, "off") != 0 &&
                     !getenv(STEP_POOL_VARIABLE);
    has_tried = true;
    if (is_wanted && !ptrac_resume() && begin(mode))
        dprintf(STDERR_FILENO, "libptrac: not recording: %s\n", ptrac_error());
    errno = saved_errno;
}

__attribute__((constructor)) static void record_if_preloaded(void) {
    if (strstr(setting("LD_PRELOAD", ""), "libptrac.so"))
        record_unasked();
}
