#include "src/cli/input.h"
#include "src/fix/advice.h"

static uint64_t top;

static const Option options[] = {
    {"top", 'n', "N", "Give at most N findings (default 5)", option_count, &top},
    {0},
};

static int run(G_GNUC_UNUSED const Invocation *invocation, GError **error) {
    g_autoptr(Trace) trace = input_open(input.path, error);
    if (!trace || !trace_supports(trace, NEEDS_PROCESSES, "advise", error))
        return STATUS_FAILED;
    g_autoptr(Output) output = output_new(stdout, input.format);
    heading_write(output, trace, &input.filter);
    if (!advice_write(&(Query){trace, &input.filter, top}, output, error))
        return STATUS_FAILED;
    return input_finish(trace, output, error);
}

static const Command command = {
    .name = "advise",
    .group = GROUP_FIX,
    .summary = "Say what to change, why, and what it would gain",
    .options = {input_options, format_options, options, filter_options},
    .run = run,
};
REGISTER(commands, command);
