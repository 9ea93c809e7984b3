#include "src/cli/recording.h"

#include "src/base/number.h"
#include "src/record/clock.h"
#include "src/record/proc.h"
#include "src/record/service.h"
#include "src/record/wired.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { MOST_NOTES_SHOWN = 5, DEFAULT_FREQUENCY = 4000, HIGHEST_FREQUENCY = 50000 };

static const char *const source_names[] = {"auto", "bpf", "perf", "sweeps", NULL};

static RecorderOptions options = {.path = "ptrace.data", .stacks = STACKS_COUNT};
static bool is_cold, wants_reads, is_profiled;
static uint64_t frequency;
static int source;
static uint32_t notes_told = 1;

const Option recording_options[] = {
    {"output", 'o', "TRACE",
     "Where to record (default ptrace.data); an earlier one becomes TRACE.old", option_text,
     &options.path},
    {"stacks", 0, "MODE",
     "none; caller (default), up to the first frame outside the runtime; full (default in a "
     "profile)",
     option_choice, &options.stacks, stack_mode_names},
    {"ring", 0, "N", "Keep only the newest N records", option_count, &options.ring},
    {"cold", 0, NULL, "First evict the executable and its libraries from memory", option_flag,
     &is_cold},
    {"evict", 0, "PATH", "First evict a file, a folder, or all the files that a trace used",
     option_texts, &options.evict},
    {"reads", 0, NULL,
     "At level touches and above, also note what read() loads; on with --cold and --evict",
     option_flag, &wants_reads},
    {"scavenger", 0, "GLOB", "Flag faults under such functions, or in such threads, as SCAV",
     option_texts, &options.scavengers},
    {"source", 0, "HOOK", "Where faults come from: auto (default), bpf, perf or sweeps",
     option_choice, &source, source_names},
    {"profile", 0, NULL, "Also sample where the CPU time goes", option_flag, &is_profiled},
    {"frequency", 'F', "HZ", "Take about this many samples in a second of CPU time (default 4000)",
     option_count, &frequency},
    {0},
};

void recording_add_profile(void) {
    is_profiled = true;
}

void recording_add_calls(void) {
    options.follows_calls = true;
}

// A program's own periods are round numbers, and a sample that kept in step with one would always
// find it at the same place. So ours is off by a power of the golden ratio, which no fraction is
// near.
static uint64_t tick_period(void) {
    static const double stretch = 1.0131556175;
    return (uint64_t)(stretch * SECOND / (double)(frequency ? frequency : DEFAULT_FREQUENCY));
}

static bool check_options(bool has_command, GError **error) {
    uint64_t most_records = get_phys_pages() / 4 * getpagesize() / sizeof(Record);
    if (options.ring > most_records)
        return fail(error, "--ring may wire at most a quarter of memory, which is %lu records",
                    most_records);
    if (frequency > HIGHEST_FREQUENCY)
        return fail(error, "--frequency may be at most %d", HIGHEST_FREQUENCY);
    if (wants_reads && options.level.level == LEVEL_FAULTS)
        return fail(error, "--reads needs --level touches or references");
    return !is_cold || has_command ||
           fail(error, "--cold needs a command, as in 'ptrace run --cold -- COMMAND'; here, name "
                       "the files or an earlier trace with --evict");
}

Recorder *recording_begin(const Invocation *invocation, AttachMode mode, char *const *argv,
                          const char *subject, GError **error) {
    if (!level_options_read(&options.level, mode, error) || !check_options(argv, error))
        return NULL;
    options.level.report_reads = options.level.level && (wants_reads || is_cold || options.evict);
    options.source = source ? source_names[source] : NULL;
    options.cold_program = is_cold ? g_find_program_in_path(argv[0]) : NULL;
    options.tick_period = is_profiled || frequency ? tick_period() : 0;
    if (options.stacks == STACKS_COUNT)
        options.stacks = options.tick_period ? STACKS_FULL : STACKS_CALLER;
    options.command = subject;
    options.typed_options = quote_words(invocation->options);
    return recorder_new(&options, error);
}

void recording_warn(const Recorder *recorder) {
    const Tables *tables = recorder_tables(recorder);
    if (recorder_is_cramped(recorder))
        say("the limit on locked memory (ulimit -l) allows only smaller buffers");
    for (; notes_told < tables_count(tables, TABLE_NOTES); notes_told++)
        say("%s", tables_string(tables, tables_note(tables, notes_told)->text));
}

void recording_explain_slowness(const Recorder *recorder) {
    enum { SLOW_SECONDS = 10, SLOW_RECORDS = 200000 };
    static bool was_said;
    const Info *info = tables_info(recorder_tables(recorder));
    if (was_said || info->window != DEFAULT_WINDOW || info->sample_one_in ||
        info->elapsed < SLOW_SECONDS * SECOND || recorder_count(recorder) < SLOW_RECORDS)
        return;
    was_said = true;
    say("%s records so far, and each slows the command; a larger --window (now %s) or --sample "
        "1/16 is much faster",
        pretty_count(recorder_count(recorder)).text,
        pretty_bytes(info->window * info->page_size).text);
}

char *recording_last_words(const Recorder *recorder) {
    const Tables *tables = recorder_tables(recorder);
    g_autofree char *summary = recording_summary(recorder);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: %s", options.path, summary);
    unsigned lacks = 0;
    for (uint32_t id = notes_told; id < tables_count(tables, TABLE_NOTES); id++) {
        const Note *note = tables_note(tables, id);
        if (note->kind != NOTE_REMARK && lacks++ < MOST_NOTES_SHOWN)
            g_string_append_printf(text, "\n  %s", tables_string(tables, note->text));
    }
    if (lacks > MOST_NOTES_SHOWN)
        g_string_append_printf(text, "\n  and %u more notes: see 'ptrace report'",
                               lacks - MOST_NOTES_SHOWN);
    return g_string_free(text, false);
}

static void do_nothing(G_GNUC_UNUSED int signal) {
}

void shield_own_files(void) {
    int nothing;
    while ((nothing = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && nothing <= STDERR_FILENO)
        continue;
    close(nothing);
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int take_signals(const int *signals) {
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++)
        sigaddset(&set, *signals);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}
