#include "src/base/table.h"

#include "src/base/escape.h"

#include <math.h>
#include <string.h>

enum {
    FLUSH_AT = 1 << 17,
    CHUNK = 32, // cells are copied in whole chunks, so every source has this much slack
    GUTTER = 2,
    NARROWEST_NAME = 16,
    BAR_WIDTH = 20,
};

typedef enum { SHAPE_FITTED, SHAPE_STREAM, SHAPE_SINGLE } Shape;

// How one column's cells are written.
typedef struct {
    bool shown, left;
    unsigned width;
    unsigned end;   // in text: where its cells end on the line
    Label *lead_in; // in CSV and JSON: what stands before each cell
} Slot;

struct Label {
    unsigned length, width;
    char text[];
};

struct Table {
    Output *output;
    const TableColumn *columns;
    Shape shape;
    Slot *slots;
    unsigned count, next;
    unsigned cursor; // the width of the line so far
    uint64_t rows;
    GPtrArray *held; // the Labels of a text table that waits for its end
};

static Label *label_of(const char *text, size_t length, unsigned width) {
    Label *label = g_malloc0(sizeof(Label) + length + CHUNK);
    *label = (Label){length, width};
    memcpy(label->text, text, length);
    return label;
}

Label *label_new(const Output *output, const char *text, unsigned max_width) {
    g_autoptr(GString) escaped = g_string_new(NULL);
    if (output->format == FORMAT_CSV)
        escape_for_csv(escaped, text);
    else if (output->format == FORMAT_JSON)
        escape_for_json(escaped, text);
    else if (escape_for_terminal(escaped, text) > max_width && max_width)
        shorten_to_width(escaped, max_width);
    return label_of(escaped->str, escaped->len, terminal_width(escaped->str, escaped->len));
}

static inline char *make_room(GString *buffer, size_t length) {
    size_t used = buffer->len;
    if (G_UNLIKELY(used + length + CHUNK >= buffer->allocated_len)) {
        g_string_set_size(buffer, used + length + CHUNK);
        buffer->len = used;
    }
    return buffer->str + used;
}

// A fixed size compiles to two moves, where a call of memcpy would cost more than the cell.
static inline char *copy(char *to, const char *from, size_t length) {
    size_t done = 0;
    do
        memcpy(to + done, from + done, CHUNK);
    while ((done += CHUNK) < length);
    return to + length;
}

static inline char *pad(char *to, size_t length) {
    size_t done = 0;
    do
        memset(to + done, ' ', CHUNK);
    while ((done += CHUNK) < length);
    return to + length;
}

// A cell that is too wide pushes the next ones aside, until spare room has absorbed it.
static inline void write_aligned(Table *table, const Slot *slot, const char *text, size_t length,
                                 unsigned width) {
    if (!length)
        return;
    GString *buffer = table->output->buffer;
    int start = (int)slot->end - (int)(slot->left ? slot->width : width);
    int spaces = MAX(start - (int)table->cursor, table->cursor ? GUTTER : 0);
    char *to = make_room(buffer, spaces + length);
    buffer->len = copy(pad(to, spaces), text, length) - buffer->str;
    table->cursor += spaces + width;
}

static inline void write_separated(Table *table, const Slot *slot, const char *text,
                                   size_t length) {
    GString *buffer = table->output->buffer;
    const Label *lead_in = slot->lead_in;
    char *to = make_room(buffer, lead_in->length + length);
    buffer->len = copy(copy(to, lead_in->text, lead_in->length), text, length) - buffer->str;
}

static void end_line(Table *table) {
    g_string_append_c(table->output->buffer, '\n');
    table->cursor = 0;
}

static void end_row(Table *table) {
    Output *output = table->output;
    // Before the row's end is written, because the last row of JSON must lose its comma again.
    if (output->buffer->len >= FLUSH_AT)
        output_flush(output);
    table->next = 0;
    table->rows++;
    if (output->format == FORMAT_JSON)
        g_string_append(output->buffer, "},\n");
    else if (output->format == FORMAT_CSV ? output->tables == 1 : !table->held)
        end_line(table);
}

static inline void put(Table *table, const char *text, size_t length, unsigned width) {
    const Slot *slot = &table->slots[table->next];
    if (slot->lead_in)
        write_separated(table, slot, text, length);
    else if (slot->shown && table->held)
        g_ptr_array_add(table->held, label_of(text, length, width));
    else if (slot->shown)
        write_aligned(table, slot, text, length, width);
    if (++table->next == table->count)
        end_row(table);
}

static bool is_text(const Table *table) {
    return table->output->format == FORMAT_TEXT;
}

static void place_slots(Table *table) {
    unsigned start = 0;
    for (Slot *slot = table->slots; slot < table->slots + table->count; slot++) {
        if (!slot->shown)
            continue;
        slot->end = start + slot->width;
        start = slot->end + GUTTER;
    }
}

static void write_label(Table *table, const Slot *slot, const Label *label) {
    write_aligned(table, slot, label->text, label->length, label->width);
}

static void write_titles(Table *table) {
    place_slots(table);
    output_begin_text(table->output);
    for (unsigned i = 0; i < table->count; i++) {
        if (!table->slots[i].shown)
            continue;
        g_autofree Label *title = label_new(table->output, table->columns[i].title, 0);
        write_label(table, &table->slots[i], title);
    }
    end_line(table);
}

static void begin_text(Table *table) {
    for (unsigned i = 0; i < table->count; i++) {
        const TableColumn *column = &table->columns[i];
        if (column->title)
            table->slots[i] =
                (Slot){.shown = true,
                       .left = column->width < 0,
                       .width = MAX((size_t)ABS(column->width), strlen(column->title))};
    }
    if (table->shape == SHAPE_STREAM)
        write_titles(table);
    else
        table->held = g_ptr_array_new_with_free_func(g_free);
}

static void begin_data(Table *table, const char *name) {
    GString *buffer = table->output->buffer;
    bool json = table->output->format == FORMAT_JSON;
    if (json)
        g_string_append_printf(buffer, "\"%s\": %s", name,
                               table->shape == SHAPE_SINGLE ? "" : "[\n");
    else if (table->output->tables > 1)
        return;
    const char *separator = json ? "{" : "";
    for (unsigned i = 0; i < table->count; i++) {
        const char *key = table->columns[i].name;
        if (!key)
            continue;
        g_autofree char *lead_in =
            json ? g_strdup_printf("%s\"%s\":", separator, key) : g_strdup(separator);
        table->slots[i] = (Slot){.shown = true, .lead_in = label_of(lead_in, strlen(lead_in), 0)};
        if (!json)
            g_string_append_printf(buffer, "%s%s", separator, key);
        separator = ",";
    }
    if (!json)
        end_line(table);
}

static Table *begin(Output *output, const char *name, const TableColumn *columns, Shape shape) {
    Table *table = g_new(Table, 1);
    *table = (Table){.output = output, .columns = columns, .shape = shape};
    while (columns[table->count].name || columns[table->count].title)
        table->count++;
    table->slots = g_new0(Slot, table->count);
    output->tables++;
    if (is_text(table))
        begin_text(table);
    else
        begin_data(table, name);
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

// Takes from the widest column of names until the table fits the terminal.
static void narrow_slots(Table *table) {
    for (;;) {
        unsigned total = 0;
        Slot *widest = NULL;
        for (Slot *slot = table->slots; slot < table->slots + table->count; slot++) {
            total += slot->shown ? slot->width + GUTTER : 0;
            if (slot->shown && slot->left && (!widest || slot->width > widest->width))
                widest = slot;
        }
        if (total <= table->output->width + GUTTER || !widest || widest->width <= NARROWEST_NAME)
            return;
        widest->width--;
    }
}

static void write_fitted(Table *table) {
    Label **cell = (Label **)table->held->pdata;
    Slot *end = table->slots + table->count;
    for (uint64_t row = 0; row < table->rows; row++)
        for (Slot *slot = table->slots; slot < end; slot++)
            if (slot->shown && (*cell++)->width > slot->width)
                slot->width = cell[-1]->width;
    if (table->output->width)
        narrow_slots(table);
    write_titles(table);
    cell = (Label **)table->held->pdata;
    for (uint64_t row = 0; row < table->rows; row++) {
        for (Slot *slot = table->slots; slot < end; slot++) {
            if (!slot->shown)
                continue;
            g_autofree Label *fitted = label_new(table->output, (*cell++)->text, slot->width);
            write_label(table, slot, fitted);
        }
        end_line(table);
    }
}

static void write_single(Table *table) {
    Slot titles = {.left = true}, values = {.left = true};
    for (unsigned i = 0; i < table->count; i++)
        titles.end = titles.width = MAX(titles.width, table->slots[i].width);
    values.end = titles.end + GUTTER;
    output_begin_text(table->output);
    for (unsigned i = 0, cell = 0; i < table->count; i++) {
        if (!table->slots[i].shown)
            continue;
        g_autofree Label *title = label_new(table->output, table->columns[i].title, 0);
        write_label(table, &titles, title);
        write_label(table, &values, table->held->pdata[cell++]);
        end_line(table);
    }
}

void table_end(Table *table) {
    GString *buffer = table->output->buffer;
    if (table->output->format == FORMAT_JSON) {
        g_string_truncate(buffer, buffer->len - (table->rows ? strlen(",\n") : 0));
        g_string_append(buffer, table->shape == SHAPE_SINGLE ? ",\n" : "],\n");
    } else if (table->held) {
        (table->shape == SHAPE_SINGLE ? write_single : write_fitted)(table);
        g_ptr_array_unref(table->held);
    }
    for (unsigned i = 0; i < table->count; i++)
        g_free(table->slots[i].lead_in);
    g_free(table->slots);
    g_free(table);
}

void cell_label(Table *table, const Label *label) {
    if (table->held)
        table->slots[table->next].left = true;
    put(table, label->text, label->length, label->width);
}

void cell_text(Table *table, const char *text) {
    g_autofree Label *label = label_new(table->output, text, 0);
    cell_label(table, label);
}

// Digits are made backward, so they end in the middle of a scratch array.
typedef char Digits[2 * CHUNK];

static inline void put_digits(Table *table, const char *first, const Digits digits) {
    put(table, first, digits + CHUNK - first, digits + CHUNK - first);
}

static void put_word(Table *table, const char *word) {
    Digits padded = {0};
    g_strlcpy(padded, word, CHUNK);
    put(table, padded, strlen(padded), strlen(padded));
}

void cell_id(Table *table, uint64_t id) {
    Digits digits;
    put_digits(table, decimal_before(digits + CHUNK, id), digits);
}

static void put_number(Table *table, uint64_t number, Pretty (*pretty)(uint64_t)) {
    if (is_text(table))
        put_word(table, pretty(number).text);
    else
        cell_id(table, number);
}

void cell_count(Table *table, uint64_t count) {
    put_number(table, count, pretty_count);
}

void cell_bytes(Table *table, uint64_t bytes) {
    put_number(table, bytes, pretty_bytes);
}

void cell_duration(Table *table, uint64_t ns) {
    put_number(table, ns, pretty_duration);
}

void cell_signed(Table *table, int64_t count) {
    uint64_t size = count < 0 ? -(uint64_t)count : (uint64_t)count;
    g_autofree char *word = is_text(table)
                                ? g_strconcat(count < 0 ? "-" : "", pretty_count(size).text, NULL)
                                : g_strdup_printf("%" G_GINT64_FORMAT, count);
    put_word(table, word);
}

void cell_milliseconds(Table *table, uint64_t ns) {
    if (!is_text(table)) {
        cell_id(table, ns);
        return;
    }
    Digits digits;
    uint64_t microseconds = (ns + 500) / 1000;
    // The leading 1 keeps the fraction's zeros, and makes room for the point.
    char *point = decimal_before(digits + CHUNK, 1000 + microseconds % 1000);
    *point = '.';
    put_digits(table, decimal_before(point, microseconds / 1000), digits);
}

void cell_address(Table *table, uint64_t address) {
    Digits digits;
    bool quoted = table->output->format == FORMAT_JSON;
    digits[CHUNK - 1] = '"';
    char *first = hexadecimal_before(digits + CHUNK - quoted, address) - 3;
    first[0] = '"';
    first[1] = '0';
    first[2] = 'x';
    put_digits(table, first + !quoted, digits);
}

void cell_real(Table *table, double real, int places) {
    char word[CHUNK];
    if (!isfinite(real)) {
        cell_none(table);
        return;
    }
    if (fabs(real) >= 1e15)
        snprintf(word, sizeof word, "%g", real);
    else
        snprintf(word, sizeof word, "%.*f", is_text(table) ? places : 6, real);
    put_word(table, word);
}

void cell_share(Table *table, double share) {
    if (is_text(table) && isfinite(share))
        put_word(table, pretty_share(share).text);
    else
        cell_real(table, share, 0);
}

void cell_bool(Table *table, bool value) {
    put_word(table, is_text(table) ? (value ? "yes" : "no") : (value ? "true" : "false"));
}

void cell_none(Table *table) {
    static const char *const words[] = {
        [FORMAT_TEXT] = "-", [FORMAT_CSV] = "", [FORMAT_JSON] = "null"};
    put_word(table, words[table->output->format]);
}

void cell_bar(Table *table, double share) {
    g_autofree char *bar = g_strnfill(share > 0 ? lround(MIN(share, 1) * BAR_WIDTH) : 0, '#');
    cell_text(table, bar);
}
