// One document of prose and tables (table.h), in the format that the user asked for.
//
//   text  everything, in the order written
//   CSV   the first table alone: one header line, then its rows
//   JSON  one object: a member for each table, and the prose in "notes"
//
// Writing never fails on the spot: output_finish() reports the first error.
#pragma once

#include "decode/error.h"

#include <stdio.h>

typedef enum { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON } Format;

typedef struct {
    Format format;
    unsigned width;      // of the terminal, to which prose and tables are fitted; else 0
    int failure;         // errno of the first write that failed; long listings stop at it
    GPtrArray *warnings; // those that the format had no place for: they belong on stderr
    GString *buffer;     // not yet written
    // The rest is for table.c.
    FILE *stream;
    GString *notes;
    unsigned tables;
    bool started, wants_gap;
} Output;

// With a NULL stream the whole document stays in `buffer`: that is how to capture a report.
Output *output_new(FILE *stream, Format format);
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

// The width of the terminal that the stream is, or 0.
unsigned stream_width(FILE *stream);

// A sentence or a paragraph, wrapped on a terminal. Names in it need no escaping.
void output_line(Output *output, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The same, for what a reader of CSV must not miss either.
void output_warn(Output *output, const char *format, ...) G_GNUC_PRINTF(2, 3);
// In text only: a line as it is, such as a row of a chart; and a blank line before what follows.
void output_verbatim(Output *output, const char *line);
void output_gap(Output *output);

void output_flush(Output *output);
// Ends the document and flushes it. The stream stays open.
bool output_finish(Output *output, GError **error);

enum { OUTPUT_FLUSH_AT = 1 << 16 }; // bytes in the buffer

// For table.c: writes the blank line that is due, if one is.
void output_begin_text(Output *output);
