// Turns another tool's file into a trace. A format is one file, from_NAME.c, with a descriptor that
// it adds with REGISTER(importers, descriptor).
#pragma once

#include "decode/idmap.h"
#include "decode/writer.h"
#include "src/base/option.h"
#include "src/base/registry.h"
#include "src/convert/source.h"

#define IMPORTED_REGION "[imported]"

typedef struct {
    uint32_t page_size;
    unsigned radix; // of numbers without 0x: 10, 16, or 0 where the user did not say
    const char *address_column, *page_column; // csv: a name or a position from 1, or NULL
} ImportOptions;

// One record. Times are from the trace's start.
typedef struct {
    uint64_t address, time, duration;
    uint32_t flags, mapping, task, stack, datum;
} ImportedRecord;

#define COLUMNS_OF_RECORD                                                                          \
    (COLUMN_ADDRESS | COLUMN_TIME | COLUMN_DURATION | COLUMN_TASK | COLUMN_STACK | COLUMN_DATUM)

typedef struct {
    const ImportOptions *options;
    Source *source;
    Tables *tables;
    uint32_t everywhere; // a mapping of all addresses, for formats that name no regions
    uint64_t records, pages;
    // The rest is for importer.c.
    Writer *writer;
    Batch *batch;
    uint64_t *numbers; // of the batch's pages
    uint32_t *owners;  // the index in page_ids of each of them
    GArray *page_ids;  // an IdMap by page number for each process and each file
    uint64_t latest;
} Import;

typedef struct {
    Kind kind;
    bool is_binary;
    Columns columns; // 0, COLUMN_ADDRESS or COLUMNS_OF_RECORD
    // May stop at the source's error as if it were the end.
    bool (*read)(Import *import, GError **error);
} Importer;

const Importer *importer_at(size_t index);

typedef struct {
    uint64_t records, pages;
} ImportTotals;

// Nothing changes at `trace_path` unless the whole file is good.
bool import_file(const Importer *importer, const ImportOptions *options, const char *path,
                 const char *trace_path, ImportTotals *totals, GError **error);

// Adds references to pages of `everywhere`, for a format with no further columns.
bool import_pages(Import *import, const uint64_t *numbers, size_t count, GError **error);
// Adds a reference to an address of `everywhere`, for a format with COLUMN_ADDRESS.
bool import_address(Import *import, uint64_t address, uint32_t flags, GError **error);
// The page is the mapping's file's, unless the record has FLAG_PRIVATE.
bool import_record(Import *import, const ImportedRecord *record, GError **error);
// The trace's Info, to change. A format with times clears TRAIT_NO_CLOCK before its first record.
Info *import_info(Import *import);
