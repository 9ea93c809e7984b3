// The text of a table's cell, escaped for one format. Free it with g_free().
#pragma once

#include "src/base/output.h"

// Labels are copied in whole chunks, so they and the output's buffer have this much slack.
enum { LABEL_CHUNK = 32 };

typedef struct {
    unsigned length, width;
    bool is_line; // an interjection among a table's held cells
    char text[];
} Label;

Label *label_new(const Output *output, const char *text);
// For text that needs no escaping: room for it, and a copy of it.
Label *label_blank(size_t length, unsigned width);
Label *label_of(const char *text, size_t length, unsigned width);
