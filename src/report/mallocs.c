#include "src/report/mallocs.h"

#include "decode/elf/globs.h"

static bool *find_malloc_stacks(const Tables *tables) {
    const char *const *names = GLOBS("malloc", "calloc", "realloc", "*memalign", "aligned_alloc",
                                     "sysmalloc*", "_int_*alloc", "operator new*");
    g_autofree bool *functions = g_new0(bool, tables_count(tables, TABLE_FUNCTIONS));
    for (uint32_t id = 1; id < tables_count(tables, TABLE_FUNCTIONS); id++)
        functions[id] =
            globs_match(names, tables_string(tables, tables_function(tables, id)->name));
    g_autofree bool *frames = g_new0(bool, tables_count(tables, TABLE_FRAMES));
    for (uint32_t id = 1; id < tables_count(tables, TABLE_FRAMES); id++)
        frames[id] = functions[tables_frame(tables, id)->function] ||
                     frames[tables_frame(tables, id)->outer];
    bool *stacks = g_new(bool, tables_count(tables, TABLE_STACKS));
    for (uint32_t id = 0; id < tables_count(tables, TABLE_STACKS); id++)
        stacks[id] = frames[tables_stack(tables, id)->frame];
    return stacks;
}

Mallocs mallocs_new(const Tables *tables) {
    uint32_t count = tables_count(tables, TABLE_MAPPINGS);
    Mallocs mallocs = {find_malloc_stacks(tables), g_new0(bool, count)};
    for (uint32_t id = 1; id < count; id++) {
        const Mapping *mapping = tables_mapping(tables, id);
        mallocs.mappings[id] = tables_region(tables, mapping->region)->space == SPACE_HEAP ||
                               mallocs.stacks[mapping->creator];
    }
    return mallocs;
}

void mallocs_clear(Mallocs *mallocs) {
    g_free(mallocs->stacks);
    g_free(mallocs->mappings);
}
