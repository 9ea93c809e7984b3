#pragma once

#include "decode/error.h"

// Changes our environment, so that the programs that we start load libptrac's hooks for
// -finstrument-functions and write their calls to the pool at that address.
bool preload_hooks(const char *pool, GError **error);
