// What the commands that read a trace share. A command lists the options that it takes:
//
//     .options = {input_options, own_options, format_options, filter_options},
//
//     g_autoptr(Trace) trace = input_open(input.path, error);
//     if (!trace || !trace_supports(trace, NEEDS_REUSE, "curve", error))
//         return STATUS_FAILED;
//     g_autoptr(Output) output = output_new(stdout, input.format);
//     heading_write(output, trace, &input.filter);
//     ... tables; return STATUS_FAILED on an error, and what is still buffered is dropped ...
//     return input_finish(trace, output, error);
#pragma once

#include "decode/filter.h"
#include "decode/trace.h"
#include "src/base/output.h"
#include "src/cli/command.h"

typedef struct {
    const char *path;
    Filter filter;
    Format format;
} Input;

// The values of these options: -i; the filters; --format.
extern Input input;
extern const Option input_options[], filter_options[], format_options[];

// Has a live recorder write what it holds, opens the trace, and warns if it was cut short. From
// then on a scan that takes over a second shows its progress on a terminal.
Trace *input_open(const char *path, GError **error);
// Refuses a flight recorder's trace, which is written afresh each time and so never grows.
bool input_can_follow(const Trace *trace, GError **error);
// Takes in what the recorder of a live trace has gained since.
bool input_refresh(Trace *trace, GError **error);
// Only sets scan_progress, for a command that reads something else.
void input_show_progress(void);

// Finishes the output, puts its warnings on stderr, and returns the exit status: a damaged trace
// is a failure, after all that was readable has been shown. Either may be NULL.
int input_finish(const Trace *trace, Output *output, GError **error);
