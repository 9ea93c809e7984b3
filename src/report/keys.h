// The columns of a record as keys to group by: a number for each record, and words for each number.
#pragma once

#include "src/report/report.h"

typedef enum {
    KEY_NAME,  // a StringId
    KEY_WORDS, // something else that reads as text
    KEY_ID,    // the rest are quantities, which have an order
    KEY_ADDRESS,
    KEY_TIME,
} KeyType;

typedef struct {
    const char *name; // as in the listing's CSV
    KeyType type;
    Columns columns; // that `value` reads
    uint64_t (*value)(const Tables *tables, const Batch *batch, uint32_t i);
    char *(*words)(const Tables *tables, uint64_t value); // for KEY_WORDS
} Key;

// An error lists the names.
const Key *key_named(const char *name, GError **error);
void cell_key(Table *table, const Tables *tables, const Key *key, uint64_t value);
