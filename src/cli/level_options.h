// The options that say how closely pages are watched.
#pragma once

#include "src/base/option.h"
#include "src/record/supervise/supervisor.h"

extern const Option level_options[];

// Fails on options that do not go together, or with this way of attaching.
bool level_options_read(SupervisorOptions *level, AttachMode mode, GError **error);
