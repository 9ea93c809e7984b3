// Splits CSV into rows of fields, with RFC 4180's quoting and any one separator.
#pragma once

#include "src/convert/source.h"

typedef struct {
    Source *source;
    char separator;    // while 0, each row uses the one that it has most of
    char used;         // the separator of the last row
    GPtrArray *fields; // of the last row, without surrounding space
    GString *text;
} Csv;

Csv *csv_new(Source *source, char separator);
void csv_free(Csv *csv);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Csv, csv_free)

// Reads the next row that has anything in it. False at the end, or with the source's error set.
bool csv_next(Csv *csv);

// "" for a negative index or one past the row's end.
static inline const char *csv_field(const Csv *csv, int index) {
    return (unsigned)index < csv->fields->len ? csv->fields->pdata[index] : "";
}
