#include "src/cli/level_options.h"

#include <unistd.h>

enum { SPARSEST_SAMPLE = 65536 };

static const char *const recordable_levels[] = {"faults", "touches", "references", NULL};

static Level chosen_level;
static Size window;
static uint64_t interval, sample_one_in, sample_seed;
static bool wants_pager;

static bool option_fraction(const Option *option, const char *text, GError **error) {
    if (g_str_has_prefix(text, "1/") &&
        g_ascii_string_to_unsigned(text + 2, 10, 1, SPARSEST_SAMPLE, option->target, NULL))
        return true;
    return fail(error, "'%s' is not a fraction from 1/1 to 1/%d, such as 1/16", text,
                SPARSEST_SAMPLE);
}

static bool option_seed(const Option *option, const char *text, GError **error) {
    return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, option->target, NULL) ||
           fail(error, "'%s' is not a whole number", text);
}

const Option level_options[] = {
    {"level", 'l', "LEVEL",
     "faults (default); touches, for the first touch of every file page; references, for re-use "
     "too",
     option_choice, &chosen_level, recordable_levels},
    {"window", 0, "SIZE", "At level references, arm the pages again when this many have come in",
     option_size, &window},
    {"interval", 0, "TIME", "At level references, also arm them after this much CPU time",
     option_duration, &interval},
    {"user-pager", 0, NULL,
     "At level references, see the re-use of anonymous pages without swap; needs root, and the "
     "program dies if the supervisor does",
     option_flag, &wants_pager},
    {"sample", 0, "1/N", "At level references, watch only one page in N", option_fraction,
     &sample_one_in},
    {"sample-seed", 0, "N", "Which pages --sample picks (default 0)", option_seed, &sample_seed},
    {0},
};

static bool choose_holder(SupervisorOptions *level, AttachMode mode, GError **error) {
    if (!wants_pager) {
        level->holder = supervisor_probe_holder(HOLDER_SWAP, NULL) ? HOLDER_SWAP : HOLDER_NOBODY;
        return true;
    }
    if (mode != ATTACH_BEFORE_EXEC)
        return fail(error, "--user-pager works only with 'ptrace run': it holds a program's "
                           "memory, and must see every system call from the first");
    level->holder = HOLDER_PAGER;
    return supervisor_probe(LEVEL_REFERENCES, error) &&
           supervisor_probe_holder(HOLDER_PAGER, error);
}

bool level_options_read(SupervisorOptions *level, AttachMode mode, GError **error) {
    *level = (SupervisorOptions){
        .level = chosen_level,
        .window = window.amount ? size_in_pages(window, getpagesize()) : DEFAULT_WINDOW,
        .interval = interval ? interval : DEFAULT_INTERVAL,
        .sample_one_in = sample_one_in > 1 ? sample_one_in : 0,
        .sample_seed = sample_seed,
    };
    if (sample_seed && !sample_one_in)
        return fail(error, "--sample-seed needs --sample");
    if (chosen_level != LEVEL_REFERENCES)
        return !(window.amount || interval || wants_pager || sample_one_in) ||
               fail(error,
                    "--window, --interval, --user-pager and --sample need --level references");
    if (level->window < MINIMUM_WINDOW)
        return fail(error, "--window must be at least %d pages", MINIMUM_WINDOW);
    if (level->interval < MINIMUM_INTERVAL)
        return fail(error, "--interval must be at least %d us", MINIMUM_INTERVAL / 1000);
    // The sample's share of the window has the same minimum, and the trace gives the one in force.
    level->window = MAX(level->window, MINIMUM_WINDOW * sample_one_in);
    return choose_holder(level, mode, error);
}
