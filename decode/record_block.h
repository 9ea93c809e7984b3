// The payload of a block of records, both ways.
#pragma once

#include "decode/batch.h"
#include "decode/block.h"
#include "decode/column.h"
#include "decode/tables.h"

// What a reader can know of a block without decompressing it.
typedef struct {
    uint32_t flags, events; // unions, as in Trace
    uint32_t retaken;
    uint64_t first_time, last_time;
} BlockSummary;

typedef struct {
    Block block;
    BlockSummary summary;
    uint64_t first_serial;
} RecordBlock;

// `latest` is the latest time stored so far; earlier times are raised to it.
void record_block_append(Coder *coder, GByteArray *out, const Tables *tables, const Batch *batch,
                         uint64_t *latest);

BlockSummary record_block_summary(Cursor *payload);

// The columns that must be decoded in order to give these.
Columns record_block_needs(Columns wanted);

// Fills the batch's columns that are in `columns`, and checks their ids. An address is only the
// place within its page, until each record's Page.number is added.
bool record_block_read(Coder *coder, Cursor *payload, const Tables *tables, uint32_t page_count,
                       const RecordBlock *block, Columns columns, Batch *batch);
void record_block_add_addresses(const Tables *tables, Batch *batch, const uint64_t *page_numbers);
