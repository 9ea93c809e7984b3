// The words for a record's parts. Each is made and escaped once, however many records repeat it.
#pragma once

#include "decode/idmap.h"
#include "decode/lines.h"
#include "src/base/table.h"

// What to describe, and after each the key that picks one.
typedef enum {
    PART_EVENT,       // an EventKind
    PART_FLAGS,       // flags_key()
    PART_REGION,      // a mapping
    PART_SPACE,       // a mapping
    PART_CREATOR,     // a mapping: the function that made it
    PART_PLACE,       // place_key(): the region, with the variable or creator in brackets
    PART_SECTION,     // a datum
    PART_VARIABLE,    // a datum
    PART_FUNCTION,    // a stack, as are the next five
    PART_INSTRUCTION, // memset+0x4a
    PART_CALLER,
    PART_CODE, // memset+0x4a < fill_table
    PART_LINE,
    PART_CALLER_LINE,
    PART_MARK, // a mark
    PART_COUNT,
} Part;

typedef struct {
    const Tables *tables;
    const Output *output;
    Lines *lines; // or NULL, and then source lines are empty
    GPtrArray *labels;
    struct {
        IdMap ids;
        uint64_t last_key;
        const Label *last;
    } parts[PART_COUNT];
} Describer;

Describer *describer_new(const Tables *tables, const Output *output, Lines *lines);
void describer_free(Describer *describer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Describer, describer_free)

static inline uint64_t flags_key(uint32_t flags) {
    return flags & (2 * FLAG_LAST_NAMED - 1);
}

static inline uint64_t place_key(uint32_t mapping, uint32_t datum, uint32_t flags) {
    return (uint64_t)datum << 33 | (uint64_t)((flags & FLAG_INFERRED) != 0) << 32 | mapping;
}

// Such a terminal has no room for what is merely nice to know.
static inline bool output_is_narrow(const Output *output) {
    return output->width && output->width < 140;
}

// Not yet escaped.
char *describe(const Describer *describer, Part part, uint64_t key);
const Label *describer_look_up(Describer *describer, Part part, uint64_t key);

static inline void cell_part(Table *table, Describer *describer, Part part, uint64_t key) {
    const Label *last = describer->parts[part].last;
    bool repeats = last && describer->parts[part].last_key == key;
    cell_label(table, repeats ? last : describer_look_up(describer, part, key));
}
