#include "src/base/outfile.h"
#include "src/base/table.h"
#include "src/cli/child.h"
#include "src/cli/input.h"
#include "src/fix/order/layout.h"
#include "src/record/launch.h"

#include <errno.h>
#include <unistd.h>

static const char *list_path = "ptrace.order", *binary_path, *check_path;
static char **merged_paths;
static int linker;

static const Option options[] = {
    {"output", 'o', "FILE", "Write the order to this file (default ptrace.order)", option_text,
     &list_path},
    {"linker", 0, "LINKER", "lld (default) or gold", option_choice, &linker, linker_names},
    {"binary", 0, "PATH", "Order this executable or library (default: the command's own)",
     option_text, &binary_path},
    {"merge", 0, "FILE", "Begin with this earlier order file, which may be the output; repeatable",
     option_texts, &merged_paths},
    {"check", 0, "FILE", "Run nothing, but say whether BINARY is laid out as FILE asks",
     option_text, &check_path},
    {0},
};

static Binary *open_binary(const char *command, GError **error) {
    g_autofree char *found = binary_path ? NULL : g_find_program_in_path(command);
    Binary *binary = binary_open(binary_path ?: found ?: command, error);
    if (binary && binary->exports_only)
        say("%s is stripped, so only the functions that it exports are seen", binary->path);
    return binary;
}

static void write_layout(Output *output, const Layout *layout) {
    static const TableColumn columns[] = {{"functions", "listed functions found"},
                                          {"missing", "listed names not found"},
                                          {"in_order", "functions in order"},
                                          {"pages", "pages that they lie on"},
                                          {"packed_pages", "pages if packed"},
                                          {"follows", "follows the list"},
                                          {0}};
    Table *table = table_begin_single(output, "order", columns);
    cell_count(table, layout->functions);
    cell_count(table, layout->missing);
    cell_count(table, layout->in_order);
    cell_count(table, layout->pages);
    cell_count(table, layout->packed);
    cell_bool(table, layout_follows_list(layout));
    table_end(table);
}

static int check(const char *path, GError **error) {
    g_autoptr(OrderList) list = order_list_new();
    g_autoptr(Binary) binary =
        order_list_read(list, check_path, error) ? open_binary(path, error) : NULL;
    if (!binary)
        return STATUS_OWN_FAILURE;
    Layout layout = layout_measure(binary, list);
    g_autoptr(Output) output = output_new(stdout, input.format);
    write_layout(output, &layout);
    if (input_finish(NULL, output, error))
        return STATUS_OWN_FAILURE;
    if (layout_follows_list(&layout))
        return STATUS_OK;
    fail(error,
         "%s does not follow %s. Compile with -ffunction-sections, and give the file to lld as %s "
         "or to gold as %s",
         binary->path, check_path, linker_options[LINKER_LLD], linker_options[LINKER_GOLD]);
    return STATUS_FAILED;
}

static void say_gaps(const FirstCalls *calls) {
    static const char *const reasons[] = {
        [GAP_PRIVILEGED] = "to run a set-uid program",
        [GAP_DEBUGGED] = "for a debugger to trace",
        [GAP_CLOSED] = "for closing its memory to tracers",
    };
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        if (calls->gaps[gap])
            say("%u process%s let go %s; the list lacks any calls made there afterwards",
                calls->gaps[gap], calls->gaps[gap] == 1 ? " was" : "es were", reasons[gap]);
}

static int run_to_end(Launch *launch, GError **error) {
    int signals = child_signals();
    Child child = {launch->pid, .status = launch_release(launch, error)};
    while (!*error && !child.has_ended)
        child_take_signal(&child, signals);
    close(signals);
    return child.status;
}

// Returns the command's status.
static int record_calls(OrderList *list, const Binary *binary, char **command, GError **error) {
    Launch launch;
    if (!launch_prepare(&launch, command, getpid(), error))
        return STATUS_OWN_FAILURE;
    g_autoptr(Tracer) tracer = tracer_start(binary, launch.pid, error);
    if (!tracer) {
        launch_abandon(&launch);
        return STATUS_OWN_FAILURE;
    }
    int status = run_to_end(&launch, error);
    if (*error)
        return status;
    const FirstCalls *calls = tracer_finish(tracer, error);
    if (!calls)
        return STATUS_OWN_FAILURE;
    say_gaps(calls);
    if (!calls->count) {
        fail(error, "the command called no function of %s, so %s was not written", binary->path,
             list_path);
        return status ?: STATUS_OWN_FAILURE;
    }
    order_list_add_calls(list, binary, calls);
    say("%s of the %s functions in %s were called", pretty_count(calls->count).text,
        pretty_count(binary->entries->len).text, binary->path);
    return status;
}

// Finds out before the run, but keeps no file open that the command would see or a kill would
// leave.
static bool can_write_list(const char *binary, GError **error) {
    if (g_file_test(list_path, G_FILE_TEST_EXISTS) &&
        !g_file_test(list_path, G_FILE_TEST_IS_REGULAR))
        return !g_file_test(list_path, G_FILE_TEST_IS_DIR) ||
               fail(error, "%s is a folder", list_path);
    g_autoptr(OutFile) trial = outfile_create(list_path, binary, error);
    return trial;
}

static bool write_list(const OrderList *list, const Binary *binary, GError **error) {
    g_autoptr(OutFile) file = outfile_create(list_path, binary ? binary->path : NULL, error);
    if (!file)
        return false;
    order_list_write(list, linker, binary, file->stream);
    if (!outfile_commit(file, error))
        return false;
    say("wrote %s name%s. Compile with -ffunction-sections, and link with\n"
        "  -fuse-ld=%s -Wl,%s=%s",
        pretty_count(list->names->len).text, plural(list->names->len), linker_names[linker],
        linker_options[linker], list_path);
    return true;
}

static int make_order(char **command, GError **error) {
    g_autoptr(OrderList) list = order_list_new();
    for (char **path = merged_paths; path && *path; path++)
        if (!order_list_read(list, *path, error))
            return STATUS_OWN_FAILURE;
    g_autoptr(Binary) binary = NULL;
    if ((*command || binary_path) && !(binary = open_binary(*command, error)))
        return !binary_path && (*error)->code == ENOENT ? STATUS_NOT_FOUND : STATUS_OWN_FAILURE;
    if (*command && !can_write_list(binary->path, error))
        return STATUS_OWN_FAILURE;
    int status = *command ? record_calls(list, binary, command, error) : STATUS_OK;
    return *error || write_list(list, binary, error) ? status : STATUS_OWN_FAILURE;
}

static int run(const Invocation *invocation, GError **error) {
    if (check_path && invocation->argument_count == !binary_path)
        return check(*invocation->arguments, error);
    if (!check_path && (invocation->argument_count || merged_paths))
        return make_order(invocation->arguments, error);
    fail(error, "give a command, as in 'ptrace order -o FILE -- ./program', or one binary, as in "
                "'ptrace order --check FILE ./program'");
    return STATUS_OWN_FAILURE;
}

static const Command command = {
    .name = "order",
    .group = GROUP_FIX,
    .usage = "-- COMMAND...\n--check FILE BINARY",
    .summary = "Write a linker order file from the functions that a command calls",
    .details = "The binary needs its symbols, and no special build. The exit status is the "
               "command's.",
    .options = {options, format_options},
    .runs_program = true,
    .run = run,
};
REGISTER(commands, command);
