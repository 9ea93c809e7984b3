#include "src/convert/csv.h"

#include <string.h>

enum { MAX_COLUMNS = 16384 }; // as in Excel

Csv *csv_new(Source *source, char separator) {
    Csv csv = {source, separator, separator, g_ptr_array_new(), g_string_new(NULL)};
    return g_memdup2(&csv, sizeof csv);
}

void csv_free(Csv *csv) {
    if (!csv)
        return;
    g_ptr_array_unref(csv->fields);
    g_string_free(csv->text, true);
    g_free(csv);
}

static char commonest_separator(const char *line) {
    static const char candidates[] = ",;\t|";
    size_t counts[sizeof candidates] = {0}, best = 0;
    for (bool is_quoted = false; *line; line++) {
        is_quoted ^= *line == '"';
        const char *found = is_quoted ? NULL : strchr(candidates, *line);
        if (found && ++counts[found - candidates] > counts[best])
            best = found - candidates;
    }
    return candidates[best];
}

// Appends a quoted field, which may span lines, and returns what follows its closing quote.
static const char *append_quoted(Csv *csv, const char *at) {
    Source *source = csv->source;
    uint64_t first_line = source->line;
    while (at && csv->text->len < SOURCE_CAPACITY) {
        const char *quote = strchrnul(at, '"');
        g_string_append_len(csv->text, at, quote - at);
        if (*quote && quote[1] != '"')
            return quote + 1;
        g_string_append_c(csv->text, *quote ? '"' : '\n');
        at = *quote ? quote + 2 : source_raw_line(source);
    }
    source->line = first_line;
    if (!source->error)
        source_fail(source, &source->error, NULL, "a quotation mark is never closed");
    return NULL;
}

// Leaves the fields in `text`, each ending with NUL.
static bool split(Csv *csv, const char *at) {
    g_string_truncate(csv->text, 0);
    for (;; at++) {
        while (*at == ' ')
            at++;
        if (*at == '"' && !(at = append_quoted(csv, at + 1)))
            return false;
        const char *end = strchrnul(at, csv->used), *last = end;
        while (last > at && g_ascii_isspace(last[-1]))
            last--;
        g_string_append_len(csv->text, at, last - at);
        g_string_append_c(csv->text, 0);
        if (!*(at = end))
            return true;
    }
}

bool csv_next(Csv *csv) {
    for (const char *line; (line = source_raw_line(csv->source));) {
        if (!csv->separator)
            csv->used = commonest_separator(line);
        else if (*line == '#' && (!line[1] || line[1] == ' '))
            continue;
        if (!split(csv, line))
            return false;
        g_ptr_array_set_size(csv->fields, 0);
        char *text = csv->text->str;
        for (char *field = text; field < text + csv->text->len; field += strlen(field) + 1)
            g_ptr_array_add(csv->fields, field);
        if (csv->fields->len > MAX_COLUMNS)
            return source_fail(csv->source, &csv->source->error, NULL,
                               "the row has more than %d columns", MAX_COLUMNS);
        if (csv->text->len > csv->fields->len)
            return true;
    }
    return false;
}
