// A command is one file: static variables for its options, a run function, and a descriptor that
// it adds with REGISTER(commands, descriptor). Only src/cli prints messages or exits.
#pragma once

#include "src/base/option.h"
#include "src/base/registry.h"

enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_OWN_FAILURE = 125 };

// The headings of `ptrace --help`.
typedef enum {
    GROUP_RECORD,
    GROUP_READ,
    GROUP_FIX,
    GROUP_MEASURE,
    GROUP_HELP,
    GROUP_COUNT
} CommandGroup;

typedef struct {
    const Kind *kind; // or NULL where none was named
    char **arguments; // what is left after the options and the kind; ends with NULL
    int argument_count;
    char **options; // the words before the arguments, as typed; ends with NULL
} Invocation;

enum { MAX_OPTION_LISTS = 5 };

typedef struct {
    const char *name;
    CommandGroup group;
    const char *usage;   // the arguments, as in "[KIND]"; NULL if it takes none
    const char *summary; // one line
    const char *details; // after the options in the help, or NULL
    const Option *options[MAX_OPTION_LISTS];
    const Kind *(*kind_at)(size_t index); // or NULL; gives NULL past the last
    // Its arguments are a program's command line: options end at the first of them, and its own
    // failures exit with STATUS_OWN_FAILURE.
    bool runs_program;
    // Returns the exit status. An error, if set, is printed, and turns a status of 0 into failure.
    int (*run)(const Invocation *invocation, GError **error);
} Command;

const Command *command_at(size_t index);
const Command *command_named(const char *name);

// The Options that these words may use: the command's, and those of the kind that they name.
GPtrArray *command_options(const Command *command, char **argv, const Kind **kind);
// The option that this word is, if the next word is its value.
const Option *option_expecting_value(const GPtrArray *options, const char *word);

// Parses the words after "ptrace" and runs the command. Exits on --help and on a usage error.
int command_execute(const Command *command, int argc, char **argv);

// Prints "ptrace: " and a line on stderr, with control characters made visible.
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
