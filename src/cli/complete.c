#include "src/cli/command.h"

#include <stdio.h>
#include <string.h>

static void offer(const char *prefix, const char *name, const char *typed) {
    g_autofree char *word = g_strconcat(prefix, name, NULL);
    if (g_str_has_prefix(word, typed))
        puts(word);
}

// `words` start with the command's name, and end before the one being typed.
static void offer_within(const Command *command, char **words, const char *typed) {
    const Kind *kind;
    g_autoptr(GPtrArray) options = command_options(command, words, &kind);
    const Option *pending = option_expecting_value(options, words[g_strv_length(words) - 1]);
    if (g_strv_contains((const char *const *)words, "--"))
        return;
    if (pending) {
        for (const char *const *choice = pending->choices; choice && *choice; choice++)
            offer("", *choice, typed);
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
    if (count <= 1) {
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
