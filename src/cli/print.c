#include "src/base/outfile.h"
#include "src/cli/input.h"
#include "src/cli/viewer.h"
#include "src/report/listing.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_QUICKFIX = FORMAT_JSON + 1, FOLLOW_INTERVAL_MS = 100 };

static uint64_t count;
static ListingStyle style;
static const char *path;
static bool append, in_editor, follow;
static int format;
static volatile sig_atomic_t interrupted;

static const char *const format_names[] = {"text", "csv", "json", "quickfix", NULL};
static const Option options[] = {
    {"count", 'n', "N", "List only the newest N records", option_count, &count},
    {"oldest-first", 0, NULL, "List in the order of time", option_flag, &style.oldest_first},
    {"follow", 'f', NULL, "List oldest first, and go on until the recording ends", option_flag,
     &follow},
    {"lines", 0, NULL, "Add source lines, from the binaries on this machine", option_flag,
     &style.lines},
    {"format", 0, "FORMAT", "text (default), csv, json, or quickfix for an editor", option_choice,
     &format, format_names},
    {"output", 'o', "FILE", "Write the listing to this file", option_text, &path},
    {"append", 0, NULL, "Add a form feed and the listing to that file", option_flag, &append},
    {"editor", 0, NULL, "Open the listing in $VISUAL or $EDITOR", option_flag, &in_editor},
    {0},
};

static void interrupt(G_GNUC_UNUSED int signal) {
    interrupted = true;
}

// Ends early on Control-C, leaving a whole document, or when the reader of a pipe has gone.
static bool follow_recorder(Trace *trace, Listing *listing, const Output *output, GError **error) {
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    struct pollfd reader = {fileno(output->stream)};
    while (trace->state == TRACE_LIVE && !output->failure && !interrupted &&
           poll(&reader, 1, FOLLOW_INTERVAL_MS) == 0) {
        uint64_t known = trace->records;
        if (!input_refresh(trace, error) ||
            (trace->records > known && !listing_add(listing, error)))
            return false;
    }
    return true;
}

// Where the heading has no place, what it says that the trace lacks must still be heard.
static void warn_on_stderr(const Trace *trace) {
    g_autoptr(Output) aside = output_new(NULL, FORMAT_CSV);
    heading_write(aside, trace, &input.filter);
    input_finish(NULL, aside, NULL);
}

// Rises when a live trace loses something after its heading was written.
static uint64_t count_gaps(const Trace *trace) {
    const Info *info = tables_info(trace->tables);
    return info->lost + info->stacks_dropped + tables_count(trace->tables, TABLE_NOTES);
}

// `width` is the terminal's, where a pager hides it.
static bool write_listing(Trace *trace, FILE *stream, unsigned width, GError **error) {
    g_autoptr(Output) output = output_new(stream, style.quickfix ? FORMAT_TEXT : (Format)format);
    if (MAX(output->width, width))
        scan_progress = NULL;
    output->width = style.quickfix ? 0 : MAX(output->width, width);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (append)
        g_string_append(output->buffer, "\f\n");
    if (style.quickfix)
        warn_on_stderr(trace);
    else
        heading_write(output, trace, &input.filter);
    uint64_t gaps = count_gaps(trace);
    Query query = {trace, &input.filter, count};
    g_autoptr(Listing) listing = listing_begin(&query, style, output);
    if (!listing_add(listing, error) || (follow && !follow_recorder(trace, listing, output, error)))
        return false;
    listing_end(listing);
    if (count_gaps(trace) > gaps)
        warn_on_stderr(trace);
    return input_finish(NULL, output, error) == STATUS_OK;
}

static bool list_to_terminal(Trace *trace, GError **error) {
    FILE *pager = follow ? stdout : pager_open(error);
    if (!pager)
        return false;
    bool written = write_listing(trace, pager, stream_width(stdout), error);
    return pager_close(pager, written ? error : NULL) && written;
}

static bool list_to_file(Trace *trace, const char *name, GError **error) {
    g_autoptr(OutFile) file = (append ? outfile_append : outfile_create)(name, trace->path, error);
    return file && (!follow || outfile_publish(file, error)) &&
           write_listing(trace, file->stream, 0, error) && outfile_commit(file, error);
}

static bool list_to_editor(Trace *trace, GError **error) {
    const char *editor = editor_find(error);
    if (!editor)
        return false;
    if (path)
        return list_to_file(trace, path, error) && editor_run(editor, path, error);
    g_autofree char *temporary = NULL;
    const char *suffix = format == FORMAT_TEXT ? "txt" : format_names[format];
    g_autofree char *pattern = g_strconcat("page-trace-XXXXXX.", suffix, NULL);
    int fd = g_file_open_tmp(pattern, &temporary, error);
    if (fd < 0)
        return false;
    close(fd);
    bool shown = list_to_file(trace, temporary, error) && editor_run(editor, temporary, error);
    unlink(temporary);
    return shown;
}

static bool check_options(GError **error) {
    if (append && !path)
        return fail(error, "--append needs a file: give -o FILE");
    if (append && (format == FORMAT_CSV || format == FORMAT_JSON))
        return fail(error, "--append would break a file of %s; it is for text",
                    format_names[format]);
    if (in_editor && (follow || !g_strcmp0(path, "-")))
        return fail(error, "--editor does not go with %s", follow ? "--follow" : "-o -");
    return true;
}

static int run(G_GNUC_UNUSED const Invocation *invocation, GError **error) {
    if (!check_options(error))
        return STATUS_USAGE;
    style.oldest_first |= follow;
    style.quickfix = format == FORMAT_QUICKFIX;
    g_autoptr(Trace) trace = input_open(input.path, error);
    if (!trace || (follow && !input_can_follow(trace, error)))
        return STATUS_FAILED;
    bool listed = in_editor ? list_to_editor(trace, error)
                  : path    ? list_to_file(trace, path, error)
                            : list_to_terminal(trace, error);
    return listed ? input_finish(trace, NULL, error) : STATUS_FAILED;
}

static const Command command = {
    .name = "print",
    .group = GROUP_READ,
    .summary = "List the records, newest first",
    .details = "Flags: OUT the page left memory; ASYN nobody faulted on it; TRAN copied on write; "
               "SCAV a garbage collector; SWCH another thread than before; MAJ waited for a disk; "
               "EXEC instruction fetch; WRITE; KERN inside a system call; REF caused only by "
               "tracing; HUGE.",
    .options = {input_options, options, filter_options},
    .run = run,
};
REGISTER(commands, command);
