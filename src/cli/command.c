#include "src/cli/command.h"

#include "src/base/escape.h"

#include <argp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

DEFINE_REGISTRY(commands, Command, command_at)

enum { FIRST_LONG_KEY = 256 };

const Command *command_named(const char *name) {
    size_t index = 0;
    while (command_at(index) && strcmp(name, command_at(index)->name) != 0)
        index++;
    return command_at(index);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new("ptrace: ");
    escape_message(line, raw);
    fprintf(stderr, "%s\n", line->str);
}

static void add_options(GPtrArray *options, const Option *list) {
    for (; list && list->name; list++)
        g_ptr_array_add(options, (void *)list);
}

static int key_of(const GPtrArray *options, unsigned index) {
    const Option *option = options->pdata[index];
    return option->letter ? option->letter : FIRST_LONG_KEY + (int)index;
}

const Option *option_expecting_value(const GPtrArray *options, const char *word) {
    for (unsigned i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        if (option->value && word[0] == '-' && word[1] &&
            (word[1] == '-' ? !strcmp(word + 2, option->name)
                            : word[1] == option->letter && !word[2]))
            return option;
    }
    return NULL;
}

// The kind brings options of its own, so it must be found before the options are parsed.
static const Kind *find_kind(const Command *command, const GPtrArray *options, char **argv) {
    for (char **word = argv + 1; command->kind_at && *word; word++)
        for (size_t i = 0; command->kind_at(i); i++)
            if (!strcmp(*word, command->kind_at(i)->name) &&
                !option_expecting_value(options, word[-1]))
                return command->kind_at(i);
    return NULL;
}

GPtrArray *command_options(const Command *command, char **argv, const Kind **kind) {
    GPtrArray *options = g_ptr_array_new();
    for (int i = 0; i < MAX_OPTION_LISTS; i++)
        add_options(options, command->options[i]);
    if ((*kind = find_kind(command, options, argv)))
        add_options(options, (*kind)->options);
    return options;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    const GPtrArray *options = state->input;
    if (key == 'h')
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    for (unsigned i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        g_autoptr(GError) error = NULL;
        if (key_of(options, i) != key)
            continue;
        if (option->parse(option, text, &error))
            return 0;
        say("--%s: %s", option->name, error->message);
        exit(argp_err_exit_status);
    }
    return ARGP_ERR_UNKNOWN;
}

static char *describe(const Command *command, const Kind *kind) {
    GString *text = g_string_new(kind ? kind->summary : command->summary);
    g_string_append_printf(text, "\v%s", command->details ? command->details : "");
    for (size_t i = 0; !kind && command->kind_at && command->kind_at(i); i++)
        g_string_append_printf(text, "%s  %-15s %s\n", i == 0 && command->details ? "\n\n" : "",
                               command->kind_at(i)->name, command->kind_at(i)->summary);
    return g_string_free(text, false);
}

// Drops argp's two lines on the arguments of short options.
static char *filter_help(int key, const char *text, G_GNUC_UNUSED void *input) {
    return key == ARGP_KEY_HELP_DUP_ARGS_NOTE ? NULL : (char *)text;
}

static ssize_t write_escaped(void *stream, const char *bytes, size_t size) {
    g_autofree char *text = g_strndup(bytes, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        escape_for_terminal(escaped, *line);
        g_string_append(escaped, line[1] ? "\n" : "");
    }
    return fputs(escaped->str, stream) < 0 ? 0 : (ssize_t)size;
}

// Returns the index of the first word that is not an option.
static int parse_options(const Command *command, const Kind *kind, GPtrArray *options, int argc,
                         char **argv) {
    g_autofree struct argp_option *entries = g_new0(struct argp_option, options->len + 2);
    for (unsigned i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        entries[i] = (struct argp_option){option->name, key_of(options, i), option->value, 0,
                                          option->help, (int)i + 1};
    }
    entries[options->len] = (struct argp_option){.key = 'h', .flags = OPTION_HIDDEN};
    g_autofree char *description = describe(command, kind);
    g_autofree char *name = g_strconcat("ptrace ", command->name, NULL);
    struct argp parser = {entries, parse_option, kind ? kind->name : command->usage, description,
                          .help_filter = filter_help};
    int first_argument = argc;
    char *word = argv[0];
    argv[0] = name;
    argp_err_exit_status = command->runs_program ? STATUS_OWN_FAILURE : STATUS_USAGE;
    // getopt repeats an unknown option on stderr, and a glob may have made it of any file's name.
    FILE *plain = stderr;
    stderr = fopencookie(plain, "w", (cookie_io_functions_t){.write = write_escaped});
    argp_parse(&parser, argc, argv, command->runs_program ? ARGP_IN_ORDER : 0, &first_argument,
               options);
    fclose(stderr);
    stderr = plain;
    argv[0] = word;
    return first_argument;
}

static bool check_arguments(const Command *command, const GPtrArray *options,
                            Invocation *invocation) {
    const char *first = invocation->arguments[0];
    if (invocation->kind && first && !strcmp(first, invocation->kind->name)) {
        invocation->arguments++;
        invocation->argument_count--;
        return true;
    }
    if (!first || (command->usage && !command->kind_at))
        return true;
    if (option_expecting_value(options, "--input") && g_file_test(first, G_FILE_TEST_IS_REGULAR))
        say("%s takes its trace with -i, as in '-i %s'", command->name, first);
    else
        say("%s does not know '%s'; see 'ptrace %s --help'", command->name, first, command->name);
    return false;
}

static int failure_status(const Command *command) {
    return command->runs_program ? STATUS_OWN_FAILURE : STATUS_FAILED;
}

// GLib would raise SIGTRAP when memory runs out. Unlike say(), this allocates nothing.
static void exit_on_fatal(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                          const char *message, void *command) {
    const char *allocation = strstr(message, "failed to allocate");
    fprintf(stderr, "ptrace: %s%s\n", allocation ? "out of memory: " : "",
            allocation ? allocation : message);
    _exit(failure_status(command));
}

int command_execute(const Command *command, int argc, char **argv) {
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, exit_on_fatal, (void *)command);
    const Kind *kind;
    g_autoptr(GPtrArray) options = command_options(command, argv, &kind);

    int first = parse_options(command, kind, options, argc, argv);
    g_autofree char **typed = g_memdup2(argv + 1, first * sizeof(char *));
    typed[first > 1 && !strcmp(argv[first - 1], "--") ? first - 2 : first - 1] = NULL;
    Invocation invocation = {kind, argv + first, argc - first, typed};
    if (!check_arguments(command, options, &invocation))
        return STATUS_USAGE;

    g_autoptr(GError) error = NULL;
    int status = command->run(&invocation, &error);
    if (!error && (fflush(stdout) || ferror(stdout)))
        fail_errno(&error, "cannot write the output");
    if (!error)
        return status;
    say("%s", error->message);
    return status ? status : failure_status(command);
}
