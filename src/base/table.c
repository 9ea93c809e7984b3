#include "src/base/table.h"

#include "src/base/escape.h"
#include "src/base/table_layout.h"

#include <string.h>

enum { ROWS_TO_FIT = 1000 };

typedef enum { SHAPE_FITTED, SHAPE_STREAM, SHAPE_SINGLE } Shape;

struct Table {
    Output *output;
    Shape shape;
    TableLayout layout;
    Slot *next;
    unsigned cursor; // the width of the line so far
    uint64_t rows;
    GPtrArray *held; // in text: the cells so far, as Labels, until the columns are fitted
    struct {
        size_t start, end; // in the output's buffer; `end` is 0 unless it is still there
        unsigned cursor;
    } last_rest; // the last row, from where table_ditto() was called
    char discarded[2 * LABEL_CHUNK];
};

static inline char *make_room(GString *buffer, size_t length) {
    size_t used = buffer->len;
    if (G_UNLIKELY(used + length + LABEL_CHUNK >= buffer->allocated_len)) {
        g_string_set_size(buffer, used + length + LABEL_CHUNK);
        buffer->len = used;
    }
    return buffer->str + used;
}

// A fixed size compiles to two moves, where a call of memcpy would cost more than the cell.
static inline char *copy(char *to, const char *from, size_t length) {
    size_t done = 0;
    do
        memcpy(to + done, from + done, LABEL_CHUNK);
    while ((done += LABEL_CHUNK) < length);
    return to + length;
}

static inline char *pad(char *to, size_t length) {
    memset(to, ' ', LABEL_CHUNK);
    if (G_UNLIKELY(length > LABEL_CHUNK))
        memset(to, ' ', length);
    return to + length;
}

// A cell that is too wide pushes the next ones aside, until spare room has absorbed it.
static inline char *open_aligned(Table *table, const Slot *slot, size_t length, unsigned width) {
    if (!length)
        return table->discarded;
    GString *buffer = table->output->buffer;
    int start = (int)slot->end - (int)(slot->left ? slot->width : width);
    int spaces = MAX(start - (int)table->cursor, table->cursor ? (int)table->layout.gutter : 0);
    char *to = make_room(buffer, spaces + length);
    buffer->len += spaces + length;
    table->cursor += spaces + width;
    return pad(to, spaces);
}

static inline char *open_separated(Table *table, const Label *lead_in, size_t length) {
    GString *buffer = table->output->buffer;
    char *to = make_room(buffer, lead_in->length + length);
    buffer->len += lead_in->length + length;
    return copy(to, lead_in->text, lead_in->length);
}

static void write_shortened(Table *table, const Slot *slot, const Label *label, unsigned limit) {
    g_autoptr(GString) text = slot_shorten(slot, label->text, limit);
    memcpy(open_aligned(table, slot, text->len, terminal_width(text->str, text->len)), text->str,
           text->len);
}

static inline void write_label(Table *table, const Slot *slot, const Label *label) {
    unsigned limit = slot == table->layout.last_shown && slot->left
                         ? table_layout_room_left(&table->layout, table->cursor)
                         : slot->limit;
    if (G_UNLIKELY(limit && label->width > limit))
        write_shortened(table, slot, label, limit);
    else
        copy(open_aligned(table, slot, label->length, label->width), label->text, label->length);
}

static void end_line(Table *table) {
    g_string_append_c(table->output->buffer, '\n');
    table->cursor = 0;
}

// Fits the columns, and writes the titles and the rows that waited for that.
static void release_rows(Table *table) {
    g_autoptr(GPtrArray) held = g_steal_pointer(&table->held);
    table_layout_place(&table->layout);
    output_begin_text(table->output);
    for (const Slot *slot = table->layout.slots; slot < table->layout.end; slot++)
        if (slot->title)
            write_label(table, slot, slot->title);
    end_line(table);
    for (unsigned at = 0; at < held->len; end_line(table)) {
        const Label *first = held->pdata[at];
        if (first->is_line) {
            g_string_append(table->output->buffer, first->text);
            at++;
            continue;
        }
        for (const Slot *slot = table->layout.slots; slot < table->layout.end; slot++)
            if (slot->title)
                write_label(table, slot, held->pdata[at++]);
    }
}

static void release_single_row(Table *table) {
    g_autoptr(GPtrArray) held = g_steal_pointer(&table->held);
    Slot titles = {.left = true}, values = {.left = true};
    for (const Slot *slot = table->layout.slots; slot < table->layout.end; slot++)
        titles.end = titles.width = MAX(titles.width, slot->title ? slot->title->width : 0);
    values.end = titles.end + GUTTER;
    output_begin_text(table->output);
    unsigned at = 0;
    for (const Slot *slot = table->layout.slots; slot < table->layout.end; slot++) {
        if (!slot->title)
            continue;
        write_label(table, &titles, slot->title);
        write_label(table, &values, held->pdata[at++]);
        end_line(table);
    }
}

static void end_row(Table *table) {
    Output *output = table->output;
    // Before the row's end is written, because the last row of JSON must lose its comma again.
    bool is_full = output->stream && output->buffer->len >= OUTPUT_FLUSH_AT;
    table->last_rest.end = is_full || table->held ? 0 : output->buffer->len;
    if (is_full)
        output_flush(output);
    table->next = table->layout.slots;
    table->rows++;
    if (output->format == FORMAT_JSON)
        g_string_append_len(output->buffer, "},\n", 3);
    else if (output->format == FORMAT_CSV ? output->tables == 1 : !table->held)
        end_line(table);
    else if (table->held && table->shape == SHAPE_STREAM && table->rows == ROWS_TO_FIT)
        release_rows(table);
}

static char *hold(Table *table, size_t length, unsigned width) {
    Label *label = label_blank(length, width);
    g_ptr_array_add(table->held, label);
    table->next->width = MAX(table->next->width, width);
    return label->text;
}

char *table_open_cell(Table *table, unsigned length) {
    const Slot *slot = table->next;
    if (slot->lead_in)
        return open_separated(table, slot->lead_in, length);
    if (!slot->title)
        return table->discarded;
    return table->held ? hold(table, length, length) : open_aligned(table, slot, length, length);
}

void table_close_cell(Table *table) {
    if (++table->next == table->layout.end)
        end_row(table);
}

void cell_label(Table *table, const Label *label) {
    Slot *slot = table->next;
    if (slot->lead_in) {
        copy(open_separated(table, slot->lead_in, label->length), label->text, label->length);
    } else if (slot->title && table->held) {
        slot->left = true;
        memcpy(hold(table, label->length, label->width), label->text, label->length);
    } else if (slot->title) {
        write_label(table, slot, label);
    }
    table_close_cell(table);
}

bool table_ditto(Table *table, bool same) {
    GString *buffer = table->output->buffer;
    size_t start = table->last_rest.start, end = table->last_rest.end;
    bool repeats = same && end && table->last_rest.cursor == table->cursor;
    table->last_rest.start = buffer->len;
    table->last_rest.cursor = table->cursor;
    if (repeats) {
        char *to = make_room(buffer, end - start);
        memcpy(to, buffer->str + start, end - start);
        buffer->len += end - start;
        end_row(table);
    }
    return repeats;
}

const Output *table_output(const Table *table) {
    return table->output;
}

void table_interject(Table *table, const char *line) {
    table->last_rest.end = 0;
    if (!table->held) {
        output_verbatim(table->output, line);
        return;
    }
    Label *label = label_new(table->output, line);
    label->is_line = true;
    g_ptr_array_add(table->held, label);
}

void table_flush(Table *table) {
    table->last_rest.end = 0;
    if (table->held)
        release_rows(table);
    // The comma after a row of JSON waits until it is known whether another follows.
    bool waits = table->output->format == FORMAT_JSON && table->rows;
    GString *buffer = table->output->buffer;
    g_string_truncate(buffer, buffer->len - (waits ? strlen(",\n") : 0));
    output_flush(table->output);
    g_string_append(buffer, waits ? ",\n" : "");
}

static void begin_data(Table *table, const char *name, const TableColumn *column) {
    GString *buffer = table->output->buffer;
    bool json = table->output->format == FORMAT_JSON;
    if (json)
        g_string_append_printf(buffer, "\"%s\": %s", name,
                               table->shape == SHAPE_SINGLE ? "" : "[\n");
    else if (table->output->tables > 1)
        return;
    const char *separator = json ? "{" : "";
    for (Slot *slot = table->layout.slots; slot < table->layout.end; slot++, column++) {
        if (!column->name)
            continue;
        g_autofree char *lead_in =
            json ? g_strdup_printf("%s\"%s\":", separator, column->name) : g_strdup(separator);
        slot->lead_in = label_of(lead_in, strlen(lead_in), 0);
        if (!json)
            g_string_append_printf(buffer, "%s%s", separator, column->name);
        separator = ",";
    }
    if (!json)
        end_line(table);
}

static Table *begin(Output *output, const char *name, const TableColumn *columns, Shape shape) {
    unsigned count = 0;
    while (columns[count].name || columns[count].title)
        count++;
    Table *table = g_new(Table, 1);
    Slot *slots = g_new0(Slot, count);
    *table = (Table){output, shape, {slots, slots + count}, slots};
    output->tables++;
    if (output->format == FORMAT_TEXT) {
        table_layout_begin(&table->layout, output, columns);
        table->held = g_ptr_array_new_with_free_func(g_free);
    } else {
        begin_data(table, name, columns);
    }
    return table;
}

Table *table_begin(Output *output, const char *name, const TableColumn *columns) {
    return begin(output, name, columns, SHAPE_FITTED);
}

Table *table_begin_stream(Output *output, const char *name, const TableColumn *columns) {
    return begin(output, name, columns, SHAPE_STREAM);
}

Table *table_begin_single(Output *output, const char *name, const TableColumn *columns) {
    return begin(output, name, columns, SHAPE_SINGLE);
}

void table_end(Table *table) {
    GString *buffer = table->output->buffer;
    if (table->output->format == FORMAT_JSON) {
        g_string_truncate(buffer, buffer->len - (table->rows ? strlen(",\n") : 0));
        g_string_append(buffer, table->shape == SHAPE_SINGLE ? ",\n" : "],\n");
    } else if (table->held) {
        (table->shape == SHAPE_SINGLE ? release_single_row : release_rows)(table);
    }
    for (Slot *slot = table->layout.slots; slot < table->layout.end; slot++) {
        g_free(slot->lead_in);
        g_free(slot->title);
    }
    g_free(table->layout.slots);
    g_free(table);
}
