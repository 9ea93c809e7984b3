#include "src/cli/again.h"

#include "decode/trace.h"
#include "src/record/proc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A trace holds a command line, so another user's could run anything in our name.
static bool can_repeat(const Trace *trace, GError **error) {
    const Info *info = tables_info(trace->tables);
    struct stat file;
    if (fstat(trace->fd, &file) || file.st_uid != geteuid() || file.st_mode & (S_IWGRP | S_IWOTH))
        return fail(error,
                    "%s is another user's, or others may write it, so its command is not run; "
                    "'ptrace runs %s' shows it",
                    trace->path, trace->path);
    return (info->traits & TRAIT_USAGE && info->command) ||
           fail(error,
                "%s has no command to repeat: only a finished 'ptrace run' or 'ptrace "
                "profile' leaves one",
                trace->path);
}

static char **split(const Tables *tables, StringId line, GError **error) {
    const char *text = tables_string(tables, line);
    char **words = NULL;
    if (!*text)
        return g_new0(char *, 1);
    if (strlen(text) >= MAX_STRING_LENGTH || !g_shell_parse_argv(text, NULL, &words, NULL))
        fail(error, "the trace holds only a part of its command line, which was too long");
    return words;
}

static bool is_output_option(const char *word) {
    return !strcmp(word, "-o") || !strcmp(word, "--output");
}

// The value, if the word is an option that names the trace together with it.
static const char *joined_output(const char *word) {
    return g_str_has_prefix(word, "--output=") ? strchr(word, '=') + 1
           : g_str_has_prefix(word, "-o")      ? word + 2
                                               : NULL;
}

// Leaves out --again, which holds `again`, and -o. Returns the value of that, or NULL.
static const char *add_options(GPtrArray *words, char *const *options, const char *again) {
    const char *output = NULL;
    for (char *const *word = options; *word; word++) {
        if (is_output_option(*word) && word[1])
            output = *++word;
        else if (word[1] == again)
            word++;
        else if (joined_output(*word))
            output = joined_output(*word);
        else if (!strchr(*word, '=') || strchr(*word, '=') + 1 != again)
            g_ptr_array_add(words, *word);
    }
    return output;
}

int run_again(const char *path, const Invocation *invocation, GError **error) {
    if (invocation->argument_count)
        return fail(error, "--again takes the command from %s; give none of your own", path);
    g_autoptr(Trace) trace = trace_open(path, error);
    if (!trace || !can_repeat(trace, error))
        return STATUS_OWN_FAILURE;
    const Info *info = tables_info(trace->tables);
    g_auto(GStrv) options = split(trace->tables, info->options, error);
    g_auto(GStrv) command = options ? split(trace->tables, info->command, error) : NULL;
    if (!command)
        return STATUS_OWN_FAILURE;

    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_ptr_array_add(words, (char *)"ptrace");
    g_ptr_array_add(words, (char *)"run");
    add_options(words, options, path);
    const char *chosen = add_options(words, invocation->options, path);
    g_autofree char *here = g_get_current_dir();
    const char *there = tables_string(trace->tables, info->directory);
    chosen = chosen ? chosen : "ptrace.data";
    g_autofree char *output = g_str_equal(here, there) || g_path_is_absolute(chosen)
                                  ? g_strdup(chosen)
                                  : g_build_filename(here, chosen, NULL);
    g_ptr_array_add(words, (char *)"-o");
    g_ptr_array_add(words, output);
    g_ptr_array_add(words, (char *)"--");
    for (char **word = command; *word; word++)
        g_ptr_array_add(words, *word);
    g_ptr_array_add(words, NULL);

    g_autofree char *line = quote_words((char **)words->pdata);
    say("again, in %s: %s", there, line);
    if (chdir(there))
        return fail_errno(error, "cannot enter %s", there);
    setenv("PWD", there, true);
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (program)
        execv(program, (char **)words->pdata);
    return program ? fail_errno(error, "cannot run %s", program) : STATUS_OWN_FAILURE;
}
