#include "src/base/label.h"

#include "src/base/escape.h"

#include <string.h>

Label *label_blank(size_t length, unsigned width) {
    Label *label = g_malloc0(sizeof(Label) + length + LABEL_CHUNK);
    label->length = length;
    label->width = width;
    return label;
}

Label *label_of(const char *text, size_t length, unsigned width) {
    Label *label = label_blank(length, width);
    memcpy(label->text, text, length);
    return label;
}

Label *label_new(const Output *output, const char *text) {
    g_autoptr(GString) escaped = g_string_new(NULL);
    unsigned width = 0;
    if (output->format == FORMAT_CSV)
        escape_for_csv(escaped, text);
    else if (output->format == FORMAT_JSON)
        escape_for_json(escaped, text);
    else
        width = escape_for_terminal(escaped, text);
    return label_of(escaped->str, escaped->len, width);
}
