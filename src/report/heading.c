#include "src/report/heading.h"

#include "src/base/table.h"

#include <string.h>

enum { MOST_NOTES = 8, LONGEST_COMMAND = 200 };

static const char *const state_names[] = {
    [TRACE_WHOLE] = "whole",
    [TRACE_LIVE] = "live",
    [TRACE_CUT_SHORT] = "cut short",
    [TRACE_DAMAGED] = "damaged",
};

static bool has_note(const Tables *tables, NoteKind kind) {
    for (uint32_t id = 1; id < tables_count(tables, TABLE_NOTES); id++)
        if (tables_note(tables, id)->kind == kind)
            return true;
    return false;
}

static void add_gap(GString *gaps, uint64_t count, const char *noun, const char *what) {
    if (count)
        g_string_append_printf(gaps, "%s%s %s%s %s", gaps->len ? "; " : "",
                               pretty_count(count).text, noun, plural(count), what);
}

// What is missing, as a list; empty if nothing is.
static GString *describe_gaps(const Trace *trace) {
    const Info *info = tables_info(trace->tables);
    GString *gaps = g_string_new(trace->state == TRACE_CUT_SHORT ? "it was cut short"
                                 : trace->state == TRACE_DAMAGED ? "it is damaged"
                                                                 : "");
    add_gap(gaps, trace->unreadable, "record", "unreadable");
    add_gap(gaps, info->lost, "record", "lost");
    add_gap(gaps, info->overwritten, "older record", "overwritten");
    add_gap(gaps, info->stacks_dropped, "stack", "dropped (blame stays with the instruction)");
    return gaps;
}

const char *trace_state_in_words(const Trace *trace) {
    g_autoptr(GString) gaps = describe_gaps(trace);
    bool lacks = gaps->len || has_note(trace->tables, NOTE_INCOMPLETE);
    return trace->state == TRACE_WHOLE && lacks ? "incomplete" : state_names[trace->state];
}

static void write_facts(Output *output, const Trace *trace, bool complete) {
    static const TableColumn columns[] = {
        {"path"},      {"command"},    {"level"},        {"sources"},       {"state"},
        {"complete"},  {"records"},    {"lost"},         {"overwritten"},   {"stacks_dropped"},
        {"page_size"}, {"elapsed_ns"}, {"window_pages"}, {"sample_one_in"}, {0}};
    const Info *info = tables_info(trace->tables);
    Table *table = table_begin_single(output, "trace", columns);
    cell_text(table, trace->path);
    cell_text(table, tables_string(trace->tables, info->command));
    cell_text(table, level_names[info->level]);
    cell_text(table, tables_string(trace->tables, info->sources));
    cell_text(table, state_names[trace->state]);
    cell_bool(table, complete);
    cell_count(table, trace->records);
    cell_count(table, info->lost);
    cell_count(table, info->overwritten);
    cell_count(table, info->stacks_dropped);
    cell_count(table, info->page_size);
    cell_duration(table, info->elapsed);
    cell_count(table, info->window);
    cell_count(table, MAX(info->sample_one_in, 1));
    table_end(table);
}

static void write_subject(Output *output, const Trace *trace) {
    const Info *info = tables_info(trace->tables);
    const char *command = tables_string(trace->tables, info->command);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Trace %s: %s record%s", trace->path, pretty_count(trace->records).text,
                    plural(trace->records));
    if (!(info->traits & TRAIT_NO_CLOCK))
        g_string_append_printf(line, " in %s", pretty_duration(info->elapsed).text);
    if (trace->state == TRACE_LIVE)
        g_string_append(line, " so far");
    if (*command)
        g_string_append_printf(line, " of %.*s%s", LONGEST_COMMAND, command,
                               strlen(command) > LONGEST_COMMAND ? "…" : "");
    output_line(output, "%s", line->str);
}

static void write_level(Output *output, const Tables *tables) {
    const Info *info = tables_info(tables);
    const char *sources = tables_string(tables, info->sources);
    g_autofree char *level = g_strdup_printf("Level %s%s%s%s", level_names[info->level],
                                             *sources ? " (" : "", sources, *sources ? ")" : "");
    if (info->traits & TRAIT_SWEEPS_ONLY)
        output_warn(output,
                    "%s: pages as sweeps found them, with no fault events. Times are "
                    "approximate and functions unknown.",
                    level);
    else if (info->level == LEVEL_FAULTS)
        output_line(output,
                    "%s: page-ins as the kernel filtered them. Fault-around hides "
                    "neighbouring file pages; --level touches shows them.",
                    level);
    else if (info->level == LEVEL_TOUCHES)
        output_line(output, "%s: the first touch of every page, and no re-use.", level);
    else if (info->level == LEVEL_REFERENCES)
        output_line(output,
                    "%s: references through a window of %s pages (%s). Results hold only "
                    "for memories larger than that.",
                    level, pretty_count(info->window).text,
                    pretty_bytes(info->window * info->page_size).text);
    else
        output_line(output, "%s: the references as they were given.", level);
    if (info->level == LEVEL_REFERENCES && !(info->traits & TRAIT_ANON_REUSE))
        output_warn(output, "Re-use of anonymous memory (heap, stacks, copied pages) was not "
                            "watched: that needs swap, or 'ptrace run --user-pager'.");
    if (info->tick_period)
        output_line(output, "Profiled: a sample for each %s of CPU time%s.",
                    pretty_duration(info->tick_period).text,
                    info->traits & TRAIT_KERNEL_FAULTS ? ""
                                                       : " in user mode (the kernel's needs sudo)");
    if (info->sample_one_in > 1)
        output_warn(output,
                    "Sampled: the trace holds one page in %s. Working sets and simulations are "
                    "scaled up; other counts are not.",
                    pretty_count(info->sample_one_in).text);
}

// A build repeats one note for a thousand processes, so equal notes are counted, not listed.
static void write_notes(Output *output, const Tables *tables, NoteKind kind, const char *title) {
    g_autofree uint32_t *repeats = g_new0(uint32_t, tables->strings->len);
    for (uint32_t id = 1; id < tables_count(tables, TABLE_NOTES); id++)
        repeats[tables_note(tables, id)->text] += tables_note(tables, id)->kind == kind;
    uint64_t distinct = 0;
    for (uint32_t id = 1; id < tables_count(tables, TABLE_NOTES); id++) {
        const Note *note = tables_note(tables, id);
        uint32_t count = note->kind == kind ? repeats[note->text] : 0;
        repeats[note->text] -= count;
        if (!count || (++distinct > MOST_NOTES && output->format != FORMAT_JSON))
            continue;
        const Process *process = tables_process(tables, note->process);
        g_autoptr(GString) where = g_string_new(NULL);
        if (note->process)
            g_string_printf(where, " (%s, pid %u%s)", tables_string(tables, process->name),
                            process->pid, count > 1 ? ", and others" : "");
        (kind == NOTE_REMARK ? output_line : output_warn)(
            output, "%s: %s%s.", title, tables_string(tables, note->text), where->str);
    }
    if (distinct > MOST_NOTES && output->format != FORMAT_JSON)
        output_warn(output, "%s: %s more, which --format json lists.", title,
                    pretty_count(distinct - MOST_NOTES).text);
}

static void add_names(GString *line, const char *option, uint32_t bits, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (bits >> i & 1)
            g_string_append_printf(line, " --%s %s", option, names[i]);
}

static void add_value(GString *line, const char *option, const char *value) {
    if (value)
        g_string_append_printf(line, " --%s %s", option, value);
}

static void add_values(GString *line, const char *option, char **values) {
    for (; values && *values; values++)
        add_value(line, option, *values);
}

static void write_filter(Output *output, const Filter *filter) {
    g_autoptr(GString) line = g_string_new(NULL);
    add_names(line, "event", filter->events, event_names);
    add_values(line, "region", filter->regions);
    add_names(line, "space", filter->spaces, space_names);
    add_names(line, "flag", filter->flags / FLAG_OUT, flag_names);
    add_names(line, "no-flag", filter->no_flags / FLAG_OUT, flag_names);
    add_values(line, "function", filter->functions);
    add_values(line, "within", filter->within);
    add_values(line, "pid", filter->pids);
    add_values(line, "tid", filter->tids);
    add_value(line, "since", filter->since);
    add_value(line, "until", filter->until);
    if (filter->last)
        g_string_append_printf(line, " --last %" G_GUINT64_FORMAT, filter->last);
    if (line->len)
        output_line(output, "Filtered by%s", line->str);
}

void heading_write(Output *output, const Trace *trace, const Filter *filter) {
    g_autoptr(GString) gaps = describe_gaps(trace);
    if (output->format == FORMAT_JSON)
        write_facts(output, trace, !gaps->len && !has_note(trace->tables, NOTE_INCOMPLETE));
    write_subject(output, trace);
    write_level(output, trace->tables);
    if (gaps->len)
        output_warn(output, "This trace is incomplete: %s.", gaps->str);
    write_notes(output, trace->tables, NOTE_INCOMPLETE, "This trace is incomplete");
    write_notes(output, trace->tables, NOTE_UNWATCHED, "Not watched");
    write_notes(output, trace->tables, NOTE_REMARK, "Note");
    if (filter)
        write_filter(output, filter);
    output_gap(output);
}

char *recording_command(const Trace *trace, const char *options) {
    const Info *info = tables_info(trace->tables);
    // Only `run` knows a program's usage; what `on` traced is not a command to type again.
    bool was_run = info->traits & TRAIT_USAGE && info->command;
    return g_strdup_printf("ptrace run %s%s-- %s", options, *options ? " " : "",
                           was_run ? tables_string(trace->tables, info->command) : "COMMAND");
}

static bool refuse(const Trace *trace, const char *analysis, const char *lack, const char *options,
                   GError **error) {
    g_autofree char *command = recording_command(trace, options);
    return fail(error,
                "%s needs %s, which a trace of level %s does not hold. Record one with:\n  %s",
                analysis, lack, level_names[tables_info(trace->tables)->level], command);
}

static bool has_meters(const Trace *trace, Needs needs, const char *analysis, GError **error) {
    const Info *info = tables_info(trace->tables);
    bool has_calls = trace_has(trace, EVENT_ENTER);
    const char *lack, *options;
    if (needs & NEEDS_SAMPLES && !info->tick_period && !trace_has(trace, EVENT_SAMPLE)) {
        lack = "samples of the CPU clock, which this trace does not hold. Record them";
        options = "--profile --stacks full";
    } else if (needs & NEEDS_STACKS && !has_calls && info->stacks != STACKS_FULL &&
               !(info->traits & TRAIT_CALLS)) {
        lack = "whole stacks, which this trace does not hold. Record them";
        options = info->tick_period ? "--profile --stacks full" : "--stacks full";
    } else if (!has_calls &&
               (needs & NEEDS_CALLS || (needs & NEEDS_STACKS && info->stacks != STACKS_FULL))) {
        lack = "calls, which this trace does not hold. Build the program with "
               "-finstrument-functions, and record it";
        options = "--calls";
    } else {
        return true;
    }
    g_autofree char *command = recording_command(trace, options);
    return fail(error, "%s needs %s with:\n  %s", analysis, lack, command);
}

bool trace_supports(const Trace *trace, Needs needs, const char *analysis, GError **error) {
    Level level = tables_info(trace->tables)->level;
    if (needs & NEEDS_REUSE && level < LEVEL_REFERENCES)
        return refuse(trace, analysis, "the re-use of pages", "--level references", error);
    if (needs & NEEDS_TOUCHES && level < LEVEL_TOUCHES)
        return refuse(trace, analysis, "the first touch of every page", "--level touches", error);
    if (needs & NEEDS_PROCESSES && level == LEVEL_IMPORTED)
        return refuse(trace, analysis, "a program's processes and files",
                      needs & NEEDS_TOUCHES ? "--level touches" : "", error);
    return has_meters(trace, needs, analysis, error);
}
