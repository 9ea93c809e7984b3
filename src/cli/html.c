#include "src/html/html.h"
#include "src/base/outfile.h"
#include "src/cli/input.h"

#include <string.h>

static const char *path = "ptrace.html";

static const Option options[] = {
    {"output", 'o', "FILE", "Write this file (default ptrace.html)", option_text, &path},
    {0},
};

static int run(G_GNUC_UNUSED const Invocation *invocation, GError **error) {
    g_autoptr(Trace) trace = input_open(input.path, error);
    g_autoptr(OutFile) file = trace ? outfile_create(path, input.path, error) : NULL;
    if (!file || !html_write(&(Query){trace, &input.filter}, file->stream, error) ||
        !outfile_commit(file, error))
        return STATUS_FAILED;
    if (strcmp(path, "-") != 0)
        say("wrote %s", path);
    return input_finish(trace, NULL, error);
}

static const Command html = {
    .name = "html",
    .group = GROUP_READ,
    .summary = "Draw a trace as one web page that works offline",
    .options = {options, input_options, filter_options},
    .run = run,
};
REGISTER(commands, html);
