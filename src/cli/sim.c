#include "src/cli/input.h"
#include "src/simulate/simulation.h"

static const Kind *kind_at(size_t index) {
    return simulation_at(index) ? &simulation_at(index)->kind : NULL;
}

static int run(const Invocation *invocation, GError **error) {
    const Report *simulation = (const Report *)invocation->kind;
    if (!simulation) {
        fail(error, "sim needs a model, such as curve or compare; see 'ptrace sim --help'");
        return STATUS_USAGE;
    }
    if (invocation->argument_count) {
        fail(error, "sim does not know '%s'; it takes its trace with -i", *invocation->arguments);
        return STATUS_USAGE;
    }
    g_autoptr(Trace) trace = input_open(input.path, error);
    if (!trace)
        return STATUS_FAILED;
    g_autoptr(Output) output = output_new(stdout, input.format);
    heading_write(output, trace, &input.filter);
    if (!report_write(simulation, &(Query){trace, &input.filter, rows_to_list(output, false)},
                      output, error))
        return STATUS_FAILED;
    return input_finish(trace, output, error);
}

static const Command sim = {
    .name = "sim",
    .group = GROUP_READ,
    .usage = "MODEL",
    .summary = "Replay a trace under another memory size or paging policy",
    .details = "A size is a count of pages (4096) or bytes with a unit (16M). "
               "'ptrace sim MODEL --help' lists a model's options. The models:",
    .options = {input_options, format_options, filter_options},
    .kind_at = kind_at,
    .run = run,
};
REGISTER(commands, sim);
