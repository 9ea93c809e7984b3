#include "src/html/drawings.h"

#include "src/base/escape.h"

enum { LONGEST_NAME = 240 };

void append_name(GString *json, const char *name) {
    g_autoptr(GString) visible = g_string_new(NULL);
    escape_for_terminal(visible, name);
    shorten_to_width(visible, LONGEST_NAME, LONGEST_NAME / 2);
    escape_for_json(json, visible->str);
}

void close_array(GString *json) {
    g_string_truncate(json, json->len - (json->str[json->len - 1] == ','));
    g_string_append_c(json, ']');
}
