// Table rows for the names that an imported file gives. Equal arguments give the same row.
#pragma once

#include "decode/idmap.h"
#include "decode/tables.h"

typedef struct Rows Rows;

Rows *rows_new(Tables *tables);
void rows_free(Rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_free)

// 0 if both ids are. A process takes the first name that is given for it.
uint32_t rows_task(Rows *rows, uint32_t pid, uint32_t tid, const char *name);

// A mapping in which nothing is known of offsets or bounds.
uint32_t rows_open_mapping(Rows *rows, uint32_t task, const char *region, Space space);
// A mapping in which `address` lies at `offset`, and which ends with the highest page seen in it.
// A region that is a path has a file behind it.
uint32_t rows_placed_mapping(Rows *rows, uint32_t task, const char *region, Space space,
                             uint64_t address, uint64_t offset);

// `file` may be "". A function stays a runtime one once it has been called so.
uint32_t rows_function(Rows *rows, const char *name, const char *file, bool is_runtime);
uint32_t rows_frame(Rows *rows, uint32_t outer, uint32_t function, uint32_t offset);
uint32_t rows_stack(Rows *rows, uint32_t frame, uint64_t pc);
