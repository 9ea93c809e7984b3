// Compresses a column of at most BATCH_CAPACITY integers. docs/file-format.md has the bytes.
#pragma once

#include "decode/cursor.h"

// Scratch space, for one thread.
typedef struct Coder Coder;

Coder *coder_new(void);
void coder_free(Coder *coder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coder, coder_free)

// In haste it compresses faster, and less well.
void coder_set_haste(Coder *coder, bool is_hasty);

// `width` is the size of an element of `values`, 4 or 8. NULL stands for zeros.
void column_append(Coder *coder, GByteArray *out, const void *values, size_t width, size_t count);
// NULL `values` skips the column. A malformed one breaks the cursor.
void column_read(Coder *coder, Cursor *cursor, void *values, size_t width, size_t count);
