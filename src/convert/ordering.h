// Passes records on oldest first, whether the file has them that way or newest first.
#pragma once

#include "src/convert/importer.h"

typedef struct Ordering Ordering;

// `deliver` gets each record and may change it.
typedef bool Deliver(void *context, ImportedRecord *record, GError **error);

Ordering *ordering_new(const Source *source, Deliver *deliver, void *context);
void ordering_free(Ordering *ordering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ordering, ordering_free)

// `key` rises with time. Fails if the keys so far both rise and fall.
bool ordering_add(Ordering *ordering, uint64_t key, ImportedRecord *record, GError **error);
bool ordering_finish(Ordering *ordering, GError **error);
