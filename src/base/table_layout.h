// Where a table's columns stand on a line of text, and how a terminal's width is shared out.
#pragma once

#include "src/base/table.h"

enum { GUTTER = 2 };

// How one column's cells are written.
typedef struct {
    Label *lead_in; // in CSV and JSON: what stands before each cell
    Label *title;   // in text, as is the rest
    Cut cut;
    bool left;
    unsigned width, least_width;
    unsigned limit; // on a terminal, wider cells are shortened
    unsigned end;   // of its cells on the line
} Slot;

typedef struct {
    Slot *slots, *end;
    const Slot *last_shown; // on a terminal: its cells get what room is left on the line
    unsigned gutter;
    unsigned width; // of the terminal, or 0
} TableLayout;

// Gives the slots their titles and least widths. They then grow with the cells that are held.
void table_layout_begin(TableLayout *layout, const Output *output, const TableColumn *columns);
void table_layout_place(TableLayout *layout);

// The room for a cell of `last_shown`, on a line that is `cursor` wide so far.
unsigned table_layout_room_left(const TableLayout *layout, unsigned cursor);
GString *slot_shorten(const Slot *slot, const char *text, unsigned limit);
