#include "src/base/table.h"
#include "src/cli/background.h"
#include "src/cli/input.h"

static void write_state(Output *output, const Background *background, const char *detail) {
    static const TableColumn columns[] = {{"state", "tracing"},
                                          {"recorder_pid", "recorder pid"},
                                          {"trace", "trace"},
                                          {"detail", "detail"},
                                          {0}};
    Table *table = table_begin_single(output, "status", columns);
    cell_text(table, background->is_alive ? "on" : "off");
    if (background->is_alive)
        cell_id(table, background->pid);
    else
        cell_none(table);
    if (background->exists)
        cell_text(table, background->path);
    else
        cell_none(table);
    cell_text(table, detail);
    table_end(table);
}

static int run(G_GNUC_UNUSED const Invocation *invocation, GError **error) {
    g_auto(Background) background = {0};
    g_autoptr(GError) failure = NULL;
    Message answer;
    ask_background(&background, ASK_STATUS, &answer, &failure);
    g_autoptr(Output) output = output_new(stdout, input.format);
    write_state(output, &background, failure ? failure->message : answer.text);
    return input_finish(NULL, output, error) || !background.is_alive;
}

static const Command status_command = {
    .name = "status",
    .group = GROUP_RECORD,
    .summary = "Say whether tracing is on, through which hooks, and what it holds",
    .details = "Exits with 0 if tracing is on, and with 1 if it is not.",
    .options = {format_options},
    .run = run,
};
REGISTER(commands, status_command);
