// The user's own programs for reading a listing.
#pragma once

#include "decode/error.h"

#include <stdio.h>

// A pipe to $PAGER, or else to less; stdout itself where there is no pager or no terminal.
FILE *pager_open(GError **error);
// Waits until the user quits it.
bool pager_close(FILE *pager, GError **error);

// $VISUAL or $EDITOR.
const char *editor_find(GError **error);
bool editor_run(const char *editor, const char *path, GError **error);
