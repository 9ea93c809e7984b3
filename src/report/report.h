// A report is one file: static variables for its options, a function that writes its tables, and a
// descriptor that it adds with REGISTER(reports, descriptor).
#pragma once

#include "decode/scan.h"
#include "src/base/option.h"
#include "src/base/registry.h"
#include "src/base/table.h"
#include "src/report/heading.h"

// What to report on.
typedef struct {
    Trace *trace;
    const Filter *filter; // never NULL
    uint64_t top;         // the most rows in a ranking; 0 for all
    bool brief;           // it shares the screen with other reports: leave out what is usual
    const char *argument; // the word after the report's name, or NULL
} Query;

typedef struct {
    Kind kind;
    Needs needs;
    // Writes what follows the heading. Its main table comes first and has the report's name.
    bool (*write)(const Query *query, Output *output, GError **error);
    bool takes_argument;
} Report;

const Report *report_at(size_t index);
const Report *report_named(const char *name);

// Refuses a trace that cannot support the report, or writes it, without the heading. To embed
// reports in something else, give it an output_new(NULL, FORMAT_JSON).
bool report_write(const Report *report, const Query *query, Output *output, GError **error);

// The values of ROW_OPTIONS, and the Query's `top` that follows from them.
typedef struct {
    uint64_t top;
    bool all;
} RowChoice;
extern RowChoice row_choice;
// clang-format off
#define ROW_OPTIONS \
    {"top", 'n', "N", "List only the first N rows of a ranking", option_count, &row_choice.top}, \
    {"all", 0, NULL, "List all rows, also on a terminal", option_flag, &row_choice.all}
// clang-format on
uint64_t rows_to_list(const Output *output, bool brief);

// How many of a ranking's rows to write; and, after its table, a line for those left out.
uint64_t query_rows(const Query *query, uint64_t rows);
void note_rows_left_out(const Query *query, Output *output, uint64_t rows);
void note_more_rows(Output *output, uint64_t left_out);

// The name, or "[unknown]" for none.
const char *name_or_unknown(const Tables *tables, StringId name);
// What follows a path's last slash. Any other name stays whole.
const char *short_name(const char *path);

// How many mapped files have these FILE_* traits; and a line on those of unknown residency, if any.
uint32_t files_with(const Tables *tables, uint32_t traits);
void note_unknown_residency(Output *output, const Tables *tables);
