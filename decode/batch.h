// Records in bulk, a column to an array: the form in which they are written and read.
#pragma once

#include <glib.h>
#include <stdint.h>

#ifndef BATCH_BITS // the fuzzer's batches are small, so that its runs are quick
#define BATCH_BITS 16
#endif
enum { BATCH_CAPACITY = 1 << BATCH_BITS };

typedef enum {
    COLUMN_PAGE = 1 << 0,
    COLUMN_FLAGS = 1 << 1,
    COLUMN_TIME = 1 << 2,
    COLUMN_MAPPING = 1 << 3,
    COLUMN_ADDRESS = 1 << 4,
    COLUMN_TASK = 1 << 5,
    COLUMN_STACK = 1 << 6,
    COLUMN_DURATION = 1 << 7,
    COLUMN_DATUM = 1 << 8,
    COLUMN_SERIAL = 1 << 9,       // read only: the position in the trace, from 0
    COLUMN_PAGE_NUMBER = 1 << 10, // written only: Page.number of each record's page
    COLUMNS_READ = COLUMN_PAGE_NUMBER - 1,
    COLUMNS_WRITTEN = (COLUMN_SERIAL - 1) | COLUMN_PAGE_NUMBER,
} Columns;

// A column that was not asked for may be NULL. Times are nanoseconds from the trace's start, and
// never fall. `page` means nothing in a record without one (flags_has_page).
typedef struct {
    uint32_t count;
    uint32_t *page, *flags, *mapping, *task, *stack, *datum;
    uint64_t *time, *address, *duration, *serial, *page_number;
} Batch;

// The columns have room for BATCH_CAPACITY records, and start as zeros.
Batch *batch_new(Columns columns);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

// Keeps the records at the `count` rising positions in `kept`.
void batch_keep(Batch *batch, const uint32_t *kept, uint32_t count);
