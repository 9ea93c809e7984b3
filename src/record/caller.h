#pragma once

#include "decode/error.h"

#include <sys/types.h>

// The shell, script or editor on whose behalf we run: our parent, or the nearest ancestor past
// wrappers such as sudo, which will start nothing more. Returns 0 if there is none.
pid_t find_caller(GError **error);
