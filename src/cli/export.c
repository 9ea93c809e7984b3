#include "src/base/outfile.h"
#include "src/cli/formats.h"
#include "src/cli/input.h"
#include "src/convert/exporter.h"
#include "src/report/heading.h"

#include <string.h>
#include <unistd.h>

static FormatList formats;
static int format = -1;
static const char *path = "-";

static const Option options[] = {
    {"to", 0, "FORMAT", "What to write", option_choice, &format, formats.names},
    {"output", 'o', "FILE", "Write this file (default: standard output)", option_text, &path},
    {0},
};

__attribute__((constructor)) static void list_formats(void) {
    for (size_t i = 0; exporter_at(i); i++)
        format_list_add(&formats, &exporter_at(i)->kind);
}

static bool check_usage(GError **error) {
    if (format < 0)
        return format_list_missing(&formats, "to", error);
    return !exporter_at(format)->is_binary || strcmp(path, "-") != 0 || !isatty(STDOUT_FILENO) ||
           fail(error, "%s is binary: name a file with -o", formats.names[format]);
}

static int run(G_GNUC_UNUSED const Invocation *invocation, GError **error) {
    if (!check_usage(error))
        return STATUS_USAGE;
    g_autoptr(Trace) trace = input_open(input.path, error);
    g_autoptr(OutFile) file = trace ? outfile_create(path, input.path, error) : NULL;
    if (!file || !exporter_at(format)->write(&(Query){trace, &input.filter}, file->stream, error) ||
        !outfile_commit(file, error))
        return STATUS_FAILED;
    // Like CSV, these formats have no place for what the trace lacks, so that goes to stderr.
    g_autoptr(Output) warnings = output_new(NULL, FORMAT_CSV);
    heading_write(warnings, trace, &input.filter);
    return input_finish(trace, warnings, error);
}

static const Command export = {
    .name = "export",
    .group = GROUP_READ,
    .summary = "Write a trace in another tool's format",
    .details = formats.help,
    .options = {options, input_options, filter_options},
    .run = run,
};
REGISTER(commands, export);
