// The choices and help of --from and --to, derived from a table of formats.
#pragma once

#include "src/base/option.h"

enum { MAX_FORMATS = 15 };

typedef struct {
    const char *names[MAX_FORMATS + 1];
    char help[2048];
} FormatList;

// Call it for each format before main(), since options are parsed before their command runs.
void format_list_add(FormatList *list, const Kind *format);
// Explains that the option was left out.
bool format_list_missing(const FormatList *list, const char *option, GError **error);
