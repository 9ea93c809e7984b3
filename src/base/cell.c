// How each type of cell reads in each format. table.c lays them out.
#include "src/base/table.h"

#include <math.h>
#include <string.h>

enum { BAR_WIDTH = 20 };

static bool is_text(const Table *table) {
    return table_output(table)->format == FORMAT_TEXT;
}

void cell_text(Table *table, const char *text) {
    g_autofree Label *label = label_new(table_output(table), text);
    cell_label(table, label);
}

static void put_word(Table *table, const char *word) {
    size_t length = strlen(word);
    memcpy(table_open_cell(table, length), word,
           length); // NOLINT(bugprone-not-null-terminated-result)
    table_close_cell(table);
}

// Digits go straight to their place: read back from a scratch array, they would stall the CPU.
void cell_id(Table *table, uint64_t id) {
    unsigned length = decimal_length(id);
    write_decimal(table_open_cell(table, length), length, id);
    table_close_cell(table);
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
    uint64_t microseconds = (ns + 500) / 1000, whole = microseconds / 1000;
    unsigned length = decimal_length(whole);
    char *to = table_open_cell(table, length + 4);
    write_decimal(to, length, whole);
    to[length] = '.';
    write_decimal(to + length + 1, 3, microseconds % 1000);
    table_close_cell(table);
}

void cell_address(Table *table, uint64_t address) {
    unsigned quotes = table_output(table)->format == FORMAT_JSON;
    unsigned length = hexadecimal_length(address);
    char *to = table_open_cell(table, length + 2 + 2 * quotes);
    if (quotes)
        to[0] = to[length + 3] = '"';
    to[quotes] = '0';
    to[quotes + 1] = 'x';
    write_hexadecimal(to + quotes + 2, length, address);
    table_close_cell(table);
}

void cell_real(Table *table, double real, int places) {
    if (isfinite(real))
        put_word(table, pretty_real(real, is_text(table) ? places : 6).text);
    else
        cell_none(table);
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
    put_word(table, words[table_output(table)->format]);
}

void cell_bar(Table *table, double share) {
    g_autofree char *bar = g_strnfill(share > 0 ? lround(MIN(share, 1) * BAR_WIDTH) : 0, '#');
    cell_text(table, bar);
}
