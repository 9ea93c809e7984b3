#include "tests/fuzz/fuzzer.h"

#include "src/fix/compare.h"

#include <stdlib.h>

void use_diff(Query *query, G_GNUC_UNUSED Output *output) {
    const Query queries[] = {{query->trace, &(Filter){0}}, *query};
    GArray *changes = compare_traces(queries, random() % PART_COUNT, random() % 3, NULL);
    g_clear_pointer(&changes, g_array_unref);
}
