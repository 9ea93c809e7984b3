#include "src/base/escape.h"

#include <stdbool.h>
#include <string.h>

// Besides the control characters, those that break a line or reorder the text around them.
static bool is_control(gunichar character) {
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static bool is_valid(gunichar character) {
    return character < (gunichar)-2;
}

static unsigned character_width(gunichar character) {
    return character < 0x80                   ? 1
           : g_unichar_iszerowidth(character) ? 0
                                              : 1 + g_unichar_iswide(character);
}

unsigned terminal_width(const char *text, size_t length) {
    unsigned width = 0;
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at))
        width += character_width(g_utf8_get_char(at));
    return width;
}

// Most names are printable ASCII alone, which needs no decoding.
static size_t plain_length(const char *text) {
    const char *end = text;
    while (*end >= ' ' && *end <= '~')
        end++;
    return end - text;
}

unsigned escape_for_terminal(GString *to, const char *text) {
    size_t plain = plain_length(text), start = to->len + plain;
    g_string_append_len(to, text, (gssize)plain);
    for (text += plain; *text;) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (is_valid(character) && !is_control(character)) {
            g_string_append_unichar(to, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(to, "\\x%02x", (unsigned char)*text++);
        }
    }
    return plain + terminal_width(to->str + start, to->len - start);
}

void escape_message(GString *to, const char *message) {
    g_auto(GStrv) lines = g_strsplit(message, "\n  ", -1);
    for (char **line = lines; *line; line++) {
        g_string_append(to, line > lines ? "\n  " : "");
        escape_for_terminal(to, *line);
    }
}

void escape_for_csv(GString *to, const char *text) {
    // Spreadsheets in many countries split at semicolons.
    bool is_quoted = strpbrk(text, "\",;");
    char first = text[strspn(text, " ")];
    if (is_quoted)
        g_string_append_c(to, '"');
    if (first && strchr("=+-@", first))
        g_string_append_c(to, '\'');
    if (!is_quoted) {
        escape_for_terminal(to, text);
        return;
    }
    g_autoptr(GString) field = g_string_new(NULL);
    escape_for_terminal(field, text);
    for (const char *at = field->str; *at; at++) {
        if (*at == '"')
            g_string_append_c(to, '"');
        g_string_append_c(to, *at);
    }
    g_string_append_c(to, '"');
}

void escape_for_json(GString *to, const char *text) {
    g_string_append_c(to, '"');
    while (*text) {
        if (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\' && *text != '<') {
            g_string_append_c(to, *text++);
            continue;
        }
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (!is_valid(character)) {
            g_string_append_printf(to, "\\\\x%02x", (unsigned char)*text++);
            continue;
        }
        if (character == '"' || character == '\\')
            g_string_append_c(to, '\\');
        if (is_control(character) || character == '<')
            g_string_append_printf(to, "\\u%04x", character);
        else
            g_string_append_unichar(to, character);
        text = g_utf8_next_char(text);
    }
    g_string_append_c(to, '"');
}

void shorten_to_width(GString *text, unsigned width, unsigned head_width) {
    unsigned left = terminal_width(text->str, text->len);
    if (left <= width)
        return;
    const char *head = text->str;
    for (unsigned kept = 0; (kept += character_width(g_utf8_get_char(head))) < head_width;)
        head = g_utf8_next_char(head);
    const char *tail = head;
    for (; *tail && left + 1 > width; tail = g_utf8_next_char(tail))
        left -= character_width(g_utf8_get_char(tail));
    gssize cut = head - text->str;
    g_string_erase(text, cut, tail - head);
    g_string_insert(text, cut, "…");
}
