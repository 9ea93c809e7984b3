// Writes a trace file, block by block, so that it can be read at any moment.
#pragma once

#include "decode/batch.h"
#include "decode/error.h"
#include "decode/tables.h"

typedef struct Writer Writer;

// Writes into a new file beside `path`, mode 0600 and locked to show that it is live. Nothing is
// at `path` until writer_publish(), and a writer freed before that leaves nothing behind. Refuses
// a path that is being recorded to. The tables stay the caller's; Info.page_size must be set.
Writer *writer_create(const char *path, Tables *tables, GError **error);
void writer_free(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

const char *writer_path(const Writer *writer); // absolute
// Gives the file its name. An earlier file of that name becomes NAME.old; or NAME.cut, if it was
// cut short and NAME.old is whole.
bool writer_publish(Writer *writer, GError **error);
// Begins the trace afresh in a new file, which writer_publish() puts in place of the current one.
bool writer_restart(Writer *writer, GError **error);

// Returns the next dense page id. The caller remembers which page has which.
uint32_t writer_add_page(Writer *writer, const Page *page);

// Stores what is new in the tables, then the records, if any. A NULL column stores zeros, except
// that a NULL `address` means the start of each page (and then `page_number` may be NULL too).
bool writer_write(Writer *writer, const Batch *batch, GError **error);
// Marks the trace as whole.
bool writer_finish(Writer *writer, GError **error);
