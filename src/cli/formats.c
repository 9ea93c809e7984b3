#include "src/cli/formats.h"

#include <string.h>

void format_list_add(FormatList *list, const Kind *format) {
    size_t count = g_strv_length((char **)list->names), used = strlen(list->help);
    g_assert(count < MAX_FORMATS);
    list->names[count] = format->name;
    g_snprintf(list->help + used, sizeof list->help - used, "%s  %-12s %s\n",
               count ? "" : "Formats:\n", format->name, format->summary);
}

bool format_list_missing(const FormatList *list, const char *option, GError **error) {
    g_autofree char *names = g_strjoinv("|", (char **)list->names);
    return fail(error, "name the format: --%s %s", option, names);
}
