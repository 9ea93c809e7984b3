#include "src/cli/input.h"

#include "decode/scan.h"
#include "src/base/number.h"
#include "src/record/session.h"
#include "src/report/heading.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

Input input = {.path = "ptrace.data"};

static const char *const format_names[] = {"text", "csv", "json", NULL};

static bool parse_flags(const Option *option, const char *text, GError **error) {
    uint32_t bits = 0;
    if (!option_choices(&(Option){.target = &bits, .choices = flag_names}, text, error))
        return false;
    *(uint32_t *)option->target |= bits * FLAG_OUT;
    return true;
}

static bool parse_ids(const Option *option, const char *text, GError **error) {
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (char **word = words; *word; word++) {
        if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, UINT32_MAX, NULL, NULL))
            return fail(error, "'%s' is not a process or thread id", *word);
        option_texts(option, *word, error);
    }
    return *words || fail(error, "the list is empty");
}

const Option input_options[] = {
    {"input", 'i', "TRACE", "Read this trace (default ptrace.data)", option_text, &input.path},
    {0},
};

const Option format_options[] = {
    {"format", 0, "FORMAT", "text (default), csv or json", option_choice, &input.format,
     format_names},
    {0},
};

const Option filter_options[] = {
    {"event", 0, "EVENTS", "Keep these events: in, out, sample...", option_choices,
     &input.filter.events, event_names},
    {"region", 0, "GLOB", "Keep regions with this name or file name", option_texts,
     &input.filter.regions},
    {"space", 0, "SPACES", "Keep these spaces: text, data, heap, anon, file...", option_choices,
     &input.filter.spaces, space_names},
    {"flag", 0, "FLAGS", "Keep records with all these flags: MAJ, TRAN...", parse_flags,
     &input.filter.flags, flag_names},
    {"no-flag", 0, "FLAGS", "Keep records with none of these flags", parse_flags,
     &input.filter.no_flags, flag_names},
    {"function", 0, "GLOB", "Keep records with this function or caller", option_texts,
     &input.filter.functions},
    {"within", 0, "GLOB", "Keep records with this function in any frame", option_texts,
     &input.filter.within},
    {"pid", 0, "PIDS", "Keep these processes", parse_ids, &input.filter.pids},
    {"tid", 0, "TIDS", "Keep these threads", parse_ids, &input.filter.tids},
    {"since", 0, "WHEN", "Begin at a mark, or at a time such as 20ms", option_text,
     &input.filter.since},
    {"until", 0, "WHEN", "End at a mark or a time", option_text, &input.filter.until},
    {"last", 0, "N", "Keep the newest N records that pass the other filters", option_count,
     &input.filter.last},
    {0},
};

static int64_t next_progress; // on the monotonic clock, in microseconds

// Scans on several threads may call this at once.
static void show_progress(double share) {
    static GMutex lock;
    static bool shown;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    int64_t now = g_get_monotonic_time();
    if (share >= 1 && shown) {
        fputs("\r\033[K", stderr);
        shown = false;
    } else if (share < 1 && now >= next_progress) {
        fprintf(stderr, "\rptrace: reading, %.0f%%\033[K", share * 100);
        next_progress = now + G_USEC_PER_SEC / 5;
        shown = true;
    }
}

void input_show_progress(void) {
    if (isatty(STDERR_FILENO)) {
        next_progress = g_get_monotonic_time() + G_USEC_PER_SEC;
        scan_progress = show_progress;
    }
}

static void warn_if_cut_short(const Trace *trace) {
    if (trace->state == TRACE_CUT_SHORT)
        say("%s was cut short (truncated, or its recorder died); it is readable up to the cut, "
            "with %s record%s",
            trace->path, pretty_count(trace->records).text, plural(trace->records));
}

Trace *input_open(const char *path, GError **error) {
    session_flush(path);
    g_autoptr(Trace) trace = trace_open(path, error);
    if (!trace || (input.filter.within && !trace_supports(trace, NEEDS_STACKS, "--within", error)))
        return NULL;
    warn_if_cut_short(trace);
    input_show_progress();
    return g_steal_pointer(&trace);
}

bool input_can_follow(const Trace *trace, GError **error) {
    struct stat opened, named;
    session_flush(trace->path);
    if (fstat(trace->fd, &opened) || stat(trace->path, &named))
        return fail_errno(error, "cannot follow %s", trace->path);
    return opened.st_ino == named.st_ino ||
           fail(error, "cannot follow %s: it is recorded with --ring; print it again instead",
                trace->path);
}

bool input_refresh(Trace *trace, GError **error) {
    if (!trace_refresh(trace, error))
        return false;
    warn_if_cut_short(trace);
    return true;
}

int input_finish(const Trace *trace, Output *output, GError **error) {
    if (output && !output_finish(output, error)) {
        if (output->failure != EPIPE)
            return STATUS_FAILED;
        // The reader has seen enough.
        g_clear_error(error);
        clearerr(output->stream);
    }
    for (unsigned i = 0; output && i < output->warnings->len; i++)
        say("%s", (const char *)output->warnings->pdata[i]);
    if (!trace || trace->state != TRACE_DAMAGED)
        return STATUS_OK;
    fail(error, "%s is damaged: part of it fails its checksum, and only the rest was read",
         trace->path);
    return STATUS_FAILED;
}
