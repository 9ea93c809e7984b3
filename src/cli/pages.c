#include "src/base/table.h"
#include "src/cli/input.h"
#include "src/inspect/page_counts.h"
#include "src/record/proc.h"

#include <unistd.h>

static uint64_t pid;

static const Option options[] = {
    {"pid", 'p', "PID", "Look at this process's memory, not at files", option_count, &pid},
    {0},
};

static void write_totals(Output *output, const int64_t totals[PAGE_STATE_COUNT]) {
    output_gap(output);
    output_line(output, "%s of %s pages are resident (%s of %s).",
                pretty_count(totals[PAGES_RESIDENT]).text, pretty_count(totals[PAGES_ALL]).text,
                pretty_bytes(totals[PAGES_RESIDENT] * getpagesize()).text,
                pretty_bytes(totals[PAGES_ALL] * getpagesize()).text);
}

static bool write_process(Output *output, GError **error) {
    static const TableColumn columns[] = {
        {"region", "region"},     {"protection", "access"}, {"pages", "pages"},
        {"resident", "resident"}, {"swapped", "swapped"},   {"wired", "wired"},
        {"huge", "huge"},         {"dirty", "dirty"},       {0}};
    g_autoptr(GArray) regions = process_pages((pid_t)pid, error);
    if (!regions)
        return false;
    g_autofree char *name = proc_name((pid_t)pid);
    output_line(output, "Process %d (%s), in pages of %s", (pid_t)pid, name,
                pretty_bytes(getpagesize()).text);
    output_gap(output);
    int64_t totals[PAGE_STATE_COUNT] = {0};
    Table *table = table_begin(output, "pages", columns);
    for (unsigned i = 0; i < regions->len; i++) {
        const RegionPages *region = &g_array_index(regions, RegionPages, i);
        cell_text(table, region->region);
        cell_text(table, region->protection);
        for (PageState state = 0; state < PAGE_STATE_COUNT; state++) {
            cell_count(table, region->pages[state]);
            totals[state] += region->pages[state];
        }
    }
    table_end(table);
    write_totals(output, totals);
    return true;
}

static void write_file(Table *table, const char *path, const int64_t pages[PAGE_STATE_COUNT]) {
    static const PageState shown[] = {PAGES_ALL, PAGES_RESIDENT, PAGES_SWAPPED, PAGES_DIRTY};
    cell_text(table, path);
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        if (pages[shown[i]] == PAGES_UNKNOWN)
            cell_text(table, "unknown");
        else
            cell_count(table, pages[shown[i]]);
}

// Goes on past a file that cannot be opened, and returns false if there was one.
static bool write_files(Output *output, char **paths) {
    static const TableColumn columns[] = {{"file", "file"},         {"pages", "pages"},
                                          {"resident", "resident"}, {"swapped", "swapped"},
                                          {"dirty", "dirty"},       {0}};
    int64_t pages[PAGE_STATE_COUNT], totals[PAGE_STATE_COUNT] = {0};
    bool all_opened = true, all_known = true;
    Table *table = table_begin(output, "pages", columns);
    for (; *paths; paths++) {
        g_autoptr(GError) error = NULL;
        if (!file_pages(*paths, pages, &error)) {
            say("%s", error->message);
            all_opened = false;
            continue;
        }
        write_file(table, *paths, pages);
        all_known &= pages[PAGES_RESIDENT] != PAGES_UNKNOWN;
        totals[PAGES_ALL] += pages[PAGES_ALL];
        totals[PAGES_RESIDENT] += pages[PAGES_RESIDENT];
    }
    table_end(table);
    if (all_known)
        write_totals(output, totals);
    else
        output_warn(output, "The kernel tells a file's residency only to its owner, to those who "
                            "may write it, and to root.");
    return all_opened;
}

static int run(const Invocation *invocation, GError **error) {
    if (!pid == !invocation->argument_count || pid > INT32_MAX) {
        fail(error, "name either a process, with -p PID, or files");
        return STATUS_USAGE;
    }
    g_autoptr(Output) output = output_new(stdout, input.format);
    if (pid && !write_process(output, error))
        return STATUS_FAILED;
    bool is_whole = pid || write_files(output, invocation->arguments);
    int status = input_finish(NULL, output, error);
    return is_whole ? status : STATUS_FAILED;
}

static const Command pages = {
    .name = "pages",
    .group = GROUP_READ,
    .usage = "(-p PID | FILE...)",
    .summary = "Count the resident, swapped and dirty pages of a process or of files",
    .options = {options, format_options},
    .run = run,
};
REGISTER(commands, pages);
