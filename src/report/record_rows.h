// How a listing shows a record: as a row of text, of CSV or JSON, or as a line for an editor.
#pragma once

#include "src/report/describe.h"
#include "src/report/report.h"

typedef struct {
    bool oldest_first;
    bool lines;    // add source lines
    bool quickfix; // in text: "path:line: ..." for each record that has a source line
} ListingStyle;

typedef struct {
    uint64_t serial, time, duration, address;
    uint32_t flags, mapping, task, stack, datum;
    uint32_t mark; // the newest at or before it
} Record;

typedef struct {
    const Trace *trace;
    ListingStyle style;
    Output *output;
    Table *table; // NULL for quickfix
    Lines *lines;
    Describer *describer;
    bool shows_pid;
    Record last;
    uint64_t listed, without_line;
} RecordRows;

RecordRows record_rows_begin(const Trace *trace, ListingStyle style, Output *output);
void record_rows_clear(RecordRows *rows);
// Call this before the first row, and whenever the trace may have gained names.
void record_rows_refresh(RecordRows *rows);
// `before` is the time of the next older record that passes the filters.
void record_rows_add(RecordRows *rows, const Record *record, uint64_t before);
void record_rows_end(RecordRows *rows);
