// The payloads of string and table blocks, both ways. Reading checks every id, and adds nothing
// from a block that fails. Both ways add the block's weight (see block.h) to `weight`.
#pragma once

#include "decode/column.h"
#include "decode/tables.h"

// Appends strings from `first` on, as many as fit a block; returns how many.
uint32_t strings_block_append(GByteArray *out, const Tables *tables, uint32_t first,
                              uint64_t *weight);
bool strings_block_read(Cursor *payload, Tables *tables, uint32_t count, uint64_t *weight);

// Row i of the block is the table's row ids[i], and is stored under the id ids[i] + id_base.
void table_block_append(Coder *coder, GByteArray *out, const Tables *tables, TableId table,
                        const uint32_t *ids, uint32_t count, uint32_t id_base, uint64_t *weight);
bool table_block_read(Coder *coder, Cursor *payload, Tables *tables, TableId table, uint32_t count,
                      uint64_t *weight);
// Only the field at that offset into each row, unchecked. Leaves `values` alone if the block lacks
// it.
bool table_block_read_field(Coder *coder, Cursor *payload, TableId table, size_t offset,
                            uint32_t count, uint64_t *values);
