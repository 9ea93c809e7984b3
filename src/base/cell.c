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

// Digits are made backward, so they end in the middle of a scratch array.
typedef char Digits[2 * CELL_SLACK];

static inline void put_digits(Table *table, const char *first, const Digits digits) {
    table_put(table, first, digits + CELL_SLACK - first, digits + CELL_SLACK - first);
}

static void put_word(Table *table, const char *word) {
    Digits padded = {0};
    g_strlcpy(padded, word, CELL_SLACK);
    table_put(table, padded, strlen(padded), strlen(padded));
}

void cell_id(Table *table, uint64_t id) {
    Digits digits;
    put_digits(table, decimal_before(digits + CELL_SLACK, id), digits);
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
    char *point = decimal_before(digits + CELL_SLACK, 1000 + microseconds % 1000);
    *point = '.';
    put_digits(table, decimal_before(point, microseconds / 1000), digits);
}

void cell_address(Table *table, uint64_t address) {
    Digits digits;
    bool quoted = table_output(table)->format == FORMAT_JSON;
    digits[CELL_SLACK - 1] = '"';
    char *first = hexadecimal_before(digits + CELL_SLACK - quoted, address) - 3;
    first[0] = '"';
    first[1] = '0';
    first[2] = 'x';
    put_digits(table, first + !quoted, digits);
}

void cell_real(Table *table, double real, int places) {
    char word[CELL_SLACK];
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
    put_word(table, words[table_output(table)->format]);
}

void cell_bar(Table *table, double share) {
    g_autofree char *bar = g_strnfill(share > 0 ? lround(MIN(share, 1) * BAR_WIDTH) : 0, '#');
    cell_text(table, bar);
}
