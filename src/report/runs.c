#include "src/report/runs.h"

#include "src/base/table.h"
#include "src/report/heading.h"

#include <errno.h>

// A folder may hold many large traces, so only this much of each is kept.
typedef struct {
    char *path, *command, *options, *directory;
    Info info;
    uint64_t records;
    uint32_t events;
    const char *state;
} Run;

static void run_clear(void *element) {
    Run *run = element;
    g_free(run->path);
    g_free(run->command);
    g_free(run->options);
    g_free(run->directory);
}

static bool add_trace(GArray *runs, const char *path, GError **error) {
    g_autoptr(Trace) trace = trace_open(path, error);
    if (!trace)
        return false;
    const Info *info = tables_info(trace->tables);
    Run run = {g_strdup(path),
               g_strdup(tables_string(trace->tables, info->command)),
               g_strdup(tables_string(trace->tables, info->options)),
               g_strdup(tables_string(trace->tables, info->directory)),
               *info,
               trace->records,
               trace->events_seen,
               trace_state_in_words(trace)};
    g_array_append_val(runs, run);
    return true;
}

static bool add_folder(GArray *runs, const char *path, uint64_t *forbidden, GError **error) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(g_str_equal(path, ".") ? "" : path, name, NULL);
        g_autoptr(GError) failure = NULL;
        if (g_file_test(file, G_FILE_TEST_IS_REGULAR) && !add_trace(runs, file, &failure))
            *forbidden += failure->code == EACCES;
    }
    return folder;
}

static int newest_first(const void *a, const void *b) {
    const Run *first = a, *second = b;
    uint64_t one = first->info.started, other = second->info.started;
    return one == other ? g_strcmp0(first->path, second->path) : one < other ? 1 : -1;
}

static void cell_started(Table *table, uint64_t nanoseconds) {
    bool is_text = table_output(table)->format == FORMAT_TEXT;
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_local((int64_t)(nanoseconds / 1000000000));
    g_autofree char *text =
        nanoseconds && time ? g_date_time_format(time, is_text ? "%F %T" : "%FT%T%:z") : NULL;
    cell_text(table, text ? text : "");
}

static void cell_if_run(Table *table, const Run *run, uint64_t count) {
    if (run->info.traits & TRAIT_USAGE)
        cell_count(table, count);
    else
        cell_none(table);
}

static void write_run(Table *table, const Run *run) {
    g_autofree char *holds =
        g_strconcat(level_names[run->info.level], run->events >> EVENT_SAMPLE & 1 ? "+samples" : "",
                    run->events >> EVENT_ENTER & 1 ? "+calls" : "", NULL);
    cell_text(table, run->path);
    cell_started(table, run->info.started);
    cell_text(table, level_names[run->info.level]);
    cell_text(table, holds);
    cell_count(table, run->records);
    cell_duration(table, run->info.elapsed);
    cell_if_run(table, run, run->info.usage_minor);
    cell_if_run(table, run, run->info.usage_major);
    cell_if_run(table, run, run->info.exit_status);
    cell_text(table, run->state);
    cell_text(table, run->command);
    cell_text(table, run->options);
    cell_text(table, run->directory);
}

static void write_table(Output *output, const GArray *runs, bool in_full) {
    const TableColumn columns[] = {{"trace", "trace"},
                                   {"started", "started"},
                                   {"level"},
                                   {"holds", "holds"},
                                   {"records", "records"},
                                   {"elapsed_ns", "elapsed"},
                                   {"minor_faults", in_full ? "minor faults" : NULL},
                                   {"major_faults", in_full ? "major faults" : NULL},
                                   {"status", "status"},
                                   {"state", "state"},
                                   {"command", "command", .cut = CUT_END},
                                   {"options", in_full ? "options" : NULL},
                                   {"directory", in_full ? "directory" : NULL},
                                   {0}};
    Table *table = (in_full ? table_begin_single : table_begin)(output, "runs", columns);
    for (unsigned i = 0; i < runs->len; i++)
        write_run(table, &g_array_index(runs, Run, i));
    table_end(table);
}

bool runs_write(char *const *paths, Output *output, GError **error) {
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(Run));
    g_array_set_clear_func(runs, run_clear);
    uint64_t forbidden = 0;
    bool is_folder = false, is_text = output->format == FORMAT_TEXT;
    for (char *const *path = paths; *path; path++) {
        is_folder = g_file_test(*path, G_FILE_TEST_IS_DIR);
        if (!(is_folder ? add_folder(runs, *path, &forbidden, error)
                        : add_trace(runs, *path, error)))
            return false;
    }
    g_array_sort(runs, newest_first);
    if (runs->len || !is_text)
        write_table(output, runs, is_text && !is_folder && !paths[1]);
    if (!runs->len)
        output_line(output, "There is no trace here; 'ptrace run -- COMMAND' records one.");
    if (forbidden)
        output_warn(output, "%s file%s could not be read, and may be another user's traces.",
                    pretty_count(forbidden).text, plural(forbidden));
    return true;
}
