#include "src/cli/level_options.h"

#include <unistd.h>

static const char *const recordable_levels[] = {"faults", "touches", "references", NULL};

static Level chosen_level;
static Size window;
static uint64_t interval;

const Option level_options[] = {
    {"level", 'l', "LEVEL",
     "faults (default); touches, for the first touch of every file page; references, for re-use "
     "too",
     option_choice, &chosen_level, recordable_levels},
    {"window", 0, "SIZE", "At level references, arm the pages again when this many have come in",
     option_size, &window},
    {"interval", 0, "TIME", "At level references, also arm them after this much CPU time",
     option_duration, &interval},
    {0},
};

bool level_options_read(SupervisorOptions *level, G_GNUC_UNUSED AttachMode mode, GError **error) {
    *level = (SupervisorOptions){
        .level = chosen_level,
        .window = window.amount ? size_in_pages(window, getpagesize()) : DEFAULT_WINDOW,
        .interval = interval ? interval : DEFAULT_INTERVAL,
    };
    if ((window.amount || interval) && chosen_level != LEVEL_REFERENCES)
        return fail(error, "--window and --interval need --level references");
    return level->window >= MINIMUM_WINDOW ||
           fail(error, "--window must be at least %d pages", MINIMUM_WINDOW);
}
