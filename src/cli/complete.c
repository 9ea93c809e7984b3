#include "src/cli/command.h"

#include <stdio.h>
#include <string.h>

static void offer(const char *prefix, const char *name, const char *typed) {
    g_autofree char *word = g_strconcat(prefix, name, NULL);
    if (g_str_has_prefix(word, typed))
        puts(word);
}

static void offer_choices(const Option *option, const char *prefix, const char *typed) {
    for (const char *const *choice = option ? option->choices : NULL; choice && *choice; choice++)
        offer(prefix, *choice, typed);
}

// Whether a traced program's own command line has begun.
static bool past_options(const Command *command, const GPtrArray *options, char **words) {
    for (char **word = words + 1; *word; word++)
        if (!strcmp(*word, "--") ||
            (command->runs_program && **word != '-' && !option_expecting_value(options, word[-1])))
            return true;
    return false;
}

// `words` start with the command's name, and end before the one being typed.
static void offer_within(const Command *command, char **words, const char *typed) {
    const Kind *kind;
    g_autoptr(GPtrArray) options = command_options(command, words, &kind);
    const Option *pending = option_expecting_value(options, words[g_strv_length(words) - 1]);
    const char *equals = strchr(typed, '=');
    if (past_options(command, options, words))
        return;
    if (pending) {
        offer_choices(pending, "", typed);
    } else if (equals) {
        g_autofree char *name = g_strndup(typed, equals - typed);
        g_autofree char *prefix = g_strconcat(name, "=", NULL);
        offer_choices(option_expecting_value(options, name), prefix, typed);
    } else if (*typed == '-') {
        for (unsigned i = 0; i < options->len; i++)
            offer("--", ((const Option *)options->pdata[i])->name, typed);
    } else {
        for (size_t i = 0; !kind && command->kind_at && command->kind_at(i); i++)
            offer("", command->kind_at(i)->name, typed);
    }
}

static int run(const Invocation *invocation, G_GNUC_UNUSED GError **error) {
    int count = invocation->argument_count;
    const char *typed = count ? invocation->arguments[count - 1] : "";
    if (count <= 1 || (count == 2 && !strcmp(invocation->arguments[0], "help"))) {
        for (size_t i = 0; command_at(i); i++)
            offer("", command_at(i)->name, typed);
    } else if (command_named(invocation->arguments[0])) {
        invocation->arguments[count - 1] = NULL;
        offer_within(command_named(invocation->arguments[0]), invocation->arguments, typed);
    }
    return STATUS_OK;
}

static const Command complete = {
    .name = "complete",
    .group = GROUP_HELP,
    .usage = "-- WORD...",
    .summary = "List what the last word of a ptrace command could become, for a shell",
    .run = run,
};
REGISTER(commands, complete);
