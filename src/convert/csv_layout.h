// Which column of an imported CSV file holds what.
#pragma once

#include "src/convert/csv.h"
#include "src/convert/importer.h"

typedef enum {
    FIELD_ADDRESS,
    FIELD_PAGE,
    FIELD_SERIAL,
    FIELD_TIME,
    FIELD_DURATION,
    FIELD_PID,
    FIELD_TID,
    FIELD_EVENT,
    FIELD_REGION,
    FIELD_SPACE,
    FIELD_OFFSET,
    FIELD_FLAGS,
    FIELD_PC,
    FIELD_FUNCTION,
    FIELD_CALLER,
    FIELD_INFERRED,
    FIELD_SECTION,
    FIELD_VARIABLE,
    FIELD_COUNT,
} CsvField;

// As `ptrace print` names them.
extern const char *const csv_field_names[FIELD_COUNT];

typedef struct {
    int columns[FIELD_COUNT]; // -1 where the file has none
    CsvField place;           // FIELD_ADDRESS or FIELD_PAGE
    unsigned width;           // the number of columns
    bool is_listing;          // written by `ptrace print`
    bool lacks_header;        // so the row just read is a record
} CsvLayout;

// Reads up to the header, past any title, and fixes the separator.
bool csv_read_header(Csv *csv, const ImportOptions *options, CsvLayout *layout, GError **error);
