#include "src/report/runs.h"
#include "src/cli/input.h"

static int run(const Invocation *invocation, GError **error) {
    char *const here[] = {(char *)".", NULL};
    g_autoptr(Output) output = output_new(stdout, input.format);
    if (!runs_write(invocation->argument_count ? invocation->arguments : here, output, error))
        return STATUS_FAILED;
    return input_finish(NULL, output, error);
}

static const Command command = {
    .name = "runs",
    .group = GROUP_MEASURE,
    .usage = "[FOLDER|TRACE...]",
    .summary = "List the traces in a folder, or describe one",
    .details = "Lists the newest first. 'ptrace run --again TRACE' records one of them again.",
    .options = {format_options},
    .run = run,
};
REGISTER(commands, command);
