#include "src/report/report.h"
#include "src/cli/input.h"

static const Option options[] = {ROW_OPTIONS, {0}};

static const Kind *report_kind_at(size_t index) {
    return (const Kind *)report_at(index);
}

static bool write_overview(const Query *query, Output *output, GError **error) {
    static const char *const parts[] = {"summary", "regions", "functions"};
    // CSV has room for one table.
    size_t count = output->format == FORMAT_CSV ? 1 : G_N_ELEMENTS(parts);
    for (size_t i = 0; i < count; i++) {
        output_gap(output);
        if (!report_write(report_named(parts[i]), query, output, error))
            return false;
    }
    return true;
}

static int run(const Invocation *invocation, GError **error) {
    const Report *report = (const Report *)invocation->kind;
    int most_arguments = report && report->takes_argument;
    if (invocation->argument_count > most_arguments) {
        fail(error, "report does not know '%s'; see 'ptrace report --help'",
             invocation->arguments[most_arguments]);
        return STATUS_USAGE;
    }
    g_autoptr(Trace) trace = input_open(input.path, error);
    if (!trace)
        return STATUS_FAILED;
    g_autoptr(Output) output = output_new(stdout, input.format);
    Query query = {trace, &input.filter, rows_to_list(output, !report), !report,
                   invocation->arguments[0]};
    heading_write(output, trace, &input.filter);
    if (report ? !report_write(report, &query, output, error)
               : !write_overview(&query, output, error))
        return STATUS_FAILED;
    return input_finish(trace, output, error);
}

static const Command command = {
    .name = "report",
    .group = GROUP_READ,
    .usage = "[KIND]",
    .summary = "Say where the page faults come from, and why",
    .details = "With no KIND: the summary, regions and functions on one screen. The kinds:",
    .options = {input_options, format_options, options, filter_options},
    .kind_at = report_kind_at,
    .run = run,
};
REGISTER(commands, command);
