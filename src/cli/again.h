#pragma once

#include "src/cli/command.h"

// Becomes the `ptrace run` that made the trace at `path`, in its folder, with the invocation's
// options after its own. `path` must point into those options. Returns only after an error.
int run_again(const char *path, const Invocation *invocation, GError **error);
