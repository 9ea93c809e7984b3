#include "src/base/outfile.h"
#include "src/cli/input.h"
#include "src/cli/recording.h"
#include "src/meter/experiment.h"
#include "src/meter/shell.h"

static const char *const shell_names[] = {"bash", "zsh", "off", NULL};

static Experiment experiment = {.repeat = 1};
static Shell shell = SHELL_NONE;
static const char *path;
static bool shows_config, is_between;

static bool parse_events(const Option *option, const char *text, GError **error) {
    return experiment_add_events(option->target, text, error);
}

static const Option options[] = {
    {"events", 'e', "EVENTS", "Also count these, as in cycles:u,dTLB-load-misses,page-faults:k",
     parse_events, &experiment},
    {"repeat", 'r', "N", "Run N times, and give the mean, deviation, minimum and maximum",
     option_count, &experiment.repeat},
    {"show-config", 0, NULL, "Print what would be counted, and run nothing", option_flag,
     &shows_config},
    {"output", 'o', "FILE", "Write the counts here (- is stdout) and not on stderr", option_text,
     &path},
    {"shell", 0, "SHELL", "Print code with which bash or zsh meters each command; off ends that",
     option_choice, &shell, shell_names},
    {"between", 0, NULL, "For that code: print the line for its two readings", option_flag,
     &is_between},
    {0},
};

static int print_hook(const Invocation *invocation, GError **error) {
    if (invocation->argument_count || experiment.event_count || experiment.repeat > 1)
        return fail(error, "--shell takes no command, events or repeats; use it as in "
                           "eval \"$(ptrace meter --shell bash)\"");
    g_autofree char *hook = shell_hook(shell);
    fputs(hook, stdout);
    return STATUS_OK;
}

static int print_line(const Invocation *invocation, GError **error) {
    if (invocation->argument_count != 2)
        return fail(error, "--between takes two readings");
    g_autofree char *line = shell_line(invocation->arguments[0], invocation->arguments[1], error);
    if (line)
        say("%s", line);
    return STATUS_OK;
}

static int run(const Invocation *invocation, GError **error) {
    char **argv = invocation->arguments;
    if (shell != SHELL_NONE)
        return print_hook(invocation, error);
    if (is_between)
        return print_line(invocation, error);
    if (!*argv && !shows_config)
        return fail(error, "meter needs a command, as in 'ptrace meter -- ./my-program'");
    shield_own_files();
    g_autoptr(OutFile) file = path ? outfile_create(path, NULL, error) : NULL;
    int status = STATUS_OK;
    if ((path && !file) || (!shows_config && !experiment_run(&experiment, argv, &status, error)))
        return status;

    g_autoptr(Output) output = output_new(file           ? file->stream
                                          : shows_config ? stdout
                                                         : stderr,
                                          input.format);
    (shows_config ? experiment_write_config : experiment_write_results)(&experiment, argv, output);
    bool is_written = output_finish(output, error) && (!file || outfile_commit(file, error));
    return is_written ? status : STATUS_OWN_FAILURE;
}

static const Command command = {
    .name = "meter",
    .group = GROUP_MEASURE,
    .usage = "-- COMMAND [ARGUMENT...]",
    .summary = "Count a command's time, faults, disk use, memory and CPU events",
    .details = "Exits with the command's status, as 'ptrace run' does. To meter each command at "
               "the prompt: eval \"$(ptrace meter --shell bash)\"",
    .options = {options, format_options},
    .runs_program = true,
    .run = run,
};
REGISTER(commands, command);
