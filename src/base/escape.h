// Names come from the traced program and may hold any bytes. These make them harmless: control
// characters and invalid UTF-8 are spelled \xNN.
#pragma once

#include <glib.h>

// Each appends to `to`. The first returns how many columns of a terminal it appended.
unsigned escape_for_terminal(GString *to, const char *text);
// The same, but that a message may go on in lines that are indented by two spaces.
void escape_message(GString *to, const char *message);
// One field, quoted if need be. An apostrophe goes before what a spreadsheet would calculate.
void escape_for_csv(GString *to, const char *text);
// A string with its quotation marks, which is also safe inside an HTML script element.
void escape_for_json(GString *to, const char *text);

// The columns that text from escape_for_terminal() takes.
unsigned terminal_width(const char *text, size_t length);
// Cuts such text to `width` columns at most, with an ellipsis within the first `head_width`.
void shorten_to_width(GString *text, unsigned width, unsigned head_width);
