// Errors are GErrors whose message is ready for the user: what failed, why, and what to do.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Both return false, so that a failing path is one statement.
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Appends ": " and errno's text, and keeps errno as the error's code.
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
