// The history of runs: what each trace says of itself.
#pragma once

#include "src/base/output.h"

// `paths` are folders and traces, ending with NULL. One trace alone is described in full.
bool runs_write(char *const *paths, Output *output, GError **error);
