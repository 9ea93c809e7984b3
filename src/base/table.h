// The one writer of tables, as aligned text, CSV or JSON.
//
//     static const TableColumn columns[] = {{"region", "region"}, {"page_ins", "page-ins"}, {0}};
//     Table *table = table_begin(output, "regions", columns);
//     for (...) {
//         cell_text(table, name);
//         cell_count(table, page_ins); // a row ends with its last column's cell
//     }
//     table_end(table);
//
// Give every column its cell, also those that the format leaves out. Write no prose in between.
#pragma once

#include "src/base/label.h"
#include "src/base/number.h"

// What becomes of a name that a terminal has no room for.
typedef enum { CUT_MIDDLE, CUT_END, CUT_NEVER } Cut;

// A list of columns ends with {0}.
typedef struct {
    const char *name;  // in CSV and JSON; NULL leaves the column out of those
    const char *title; // in text; NULL leaves the column out of that
    int width;         // the least, or 0; negative aligns to the left, as cells of text do anyway
    Cut cut;
} TableColumn;

typedef struct Table Table;

// `name` is the table's key in JSON, where it is an array of objects. Text waits for table_end(),
// to fit the columns to their cells and to the terminal.
Table *table_begin(Output *output, const char *name, const TableColumn *columns);
// For any number of rows: the columns are fitted to the first thousand.
Table *table_begin_stream(Output *output, const char *name, const TableColumn *columns);
// For exactly one row. Text has a line for each column, and JSON a single object.
Table *table_begin_single(Output *output, const char *name, const TableColumn *columns);
// Also frees the table.
void table_end(Table *table);

// Between rows: a line of text that the other formats leave out; and writing the rows so far.
void table_interject(Table *table, const char *line);
void table_flush(Table *table);

//                                                        text        CSV and JSON
void cell_text(Table *table, const char *text);        // any bytes
void cell_count(Table *table, uint64_t count);         // 1,234       1234
void cell_signed(Table *table, int64_t count);         // -1,234      -1234
void cell_id(Table *table, uint64_t id);               // 1234        1234
void cell_address(Table *table, uint64_t address);     // 0x4d2       "0x4d2"
void cell_bytes(Table *table, uint64_t bytes);         // 1.21 KiB    1234
void cell_duration(Table *table, uint64_t ns);         // 1.23 us     1234
void cell_milliseconds(Table *table, uint64_t ns);     // 0.001       1234
void cell_share(Table *table, double share);           // 12.3%       0.123400
void cell_real(Table *table, double real, int places); // 1.2         1.234
void cell_bool(Table *table, bool value);              // yes         true
void cell_none(Table *table);                          // -           empty, null
void cell_bar(Table *table, double share);             // ###         for a column without a name

// For a name that many rows repeat, and that is escaped once.
void cell_label(Table *table, const Label *label);

// Where a stream's rows often end alike, call this at the same cell of each. If `same` says that
// the rest of the row equals the last one's, it may write that itself, and then returns true.
bool table_ditto(Table *table, bool same);

// For cell.c: room for `length` bytes of ASCII, which must be filled before the cell is closed.
char *table_open_cell(Table *table, unsigned length);
void table_close_cell(Table *table);
const Output *table_output(const Table *table);
