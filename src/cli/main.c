// Picks the command. docs/architecture.md has a map of the source.
#include "src/base/version.h"
#include "src/cli/command.h"

#include <stdio.h>
#include <string.h>

static void list_commands(FILE *stream) {
    static const char *const headings[GROUP_COUNT] = {"Record", "Read", "Fix", "Measure", "Help"};
    fputs("Usage: ptrace COMMAND [OPTION...]\n"
          "Shows which pages a program touches, when, from which function and why.\n",
          stream);
    for (CommandGroup group = 0; group < GROUP_COUNT; group++) {
        const char *heading = headings[group];
        for (size_t i = 0; command_at(i); i++) {
            if (command_at(i)->group != group)
                continue;
            if (heading)
                fprintf(stream, "\n%s:\n", heading);
            heading = NULL;
            fprintf(stream, "  %-10s %s\n", command_at(i)->name, command_at(i)->summary);
        }
    }
    fputs("\nTo begin: 'ptrace run -- PROGRAM', then 'ptrace report'.\n"
          "'ptrace COMMAND --help' lists a command's options.\n",
          stream);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        list_commands(stderr);
        return STATUS_USAGE;
    }
    if (argc > 2 && !strcmp(argv[1], "help")) { // "help sim lru" is "sim lru --help"
        memmove(argv + 1, argv + 2, (argc - 2) * sizeof *argv);
        argv[argc - 1] = (char *)"--help";
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        list_commands(stdout);
        return STATUS_OK;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("ptrace " PTRACE_VERSION);
        return STATUS_OK;
    }
    const Command *command = command_named(argv[1]);
    if (command)
        return command_execute(command, argc - 1, argv + 1);
    say("there is no command '%s'; see 'ptrace --help'", argv[1]);
    return STATUS_USAGE;
}
