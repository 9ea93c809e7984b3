// Metering each command at a shell's prompt.
#pragma once

#include "decode/error.h"

typedef enum { SHELL_BASH, SHELL_ZSH, SHELL_OFF, SHELL_NONE } Shell;

// The code for that shell to evaluate.
char *shell_hook(Shell shell);

// What was used between two of the hook's readings, as a line. A reading is the time in seconds,
// then the shell's /proc/PID/stat and /proc/PID/io.
char *shell_line(const char *before, const char *after, GError **error);
