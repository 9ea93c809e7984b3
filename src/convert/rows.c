#include "src/convert/rows.h"

struct Rows {
    Tables *tables;
    IdMap processes;      // by pid
    IdMap functions;      // by file and name
    GHashTable *mappings; // by the bytes of the row without its end
};

Rows *rows_new(Tables *tables) {
    Rows *rows = g_new0(Rows, 1);
    rows->tables = tables;
    rows->mappings =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return rows;
}

void rows_free(Rows *rows) {
    if (!rows)
        return;
    idmap_clear(&rows->processes);
    idmap_clear(&rows->functions);
    g_hash_table_unref(rows->mappings);
    g_free(rows);
}

uint32_t rows_task(Rows *rows, uint32_t pid, uint32_t tid, const char *name) {
    if (!pid && !tid)
        return 0;
    StringId name_id = tables_intern_string(rows->tables, name);
    uint32_t *process = idmap_claim(&rows->processes, pid);
    if (*process == IDMAP_NONE)
        *process = tables_add(rows->tables, TABLE_PROCESSES,
                              &(Process){.pid = pid, .name = name_id, .command = name_id});
    return tables_intern(rows->tables, TABLE_TASKS, &(Task){*process, tid, name_id});
}

static uint32_t file_row(Rows *rows, const char *path) {
    if (*path != '/')
        return 0;
    File file = {.path = tables_intern_string(rows->tables, path)};
    return tables_intern(rows->tables, TABLE_FILES, &file);
}

static Mapping new_mapping(Rows *rows, uint32_t task, const char *region, Space space) {
    return (Mapping){.process = tables_task(rows->tables, task)->process,
                     .region = tables_intern_region(rows->tables, region, space),
                     .traits = MAPPING_READ};
}

uint32_t rows_open_mapping(Rows *rows, uint32_t task, const char *region, Space space) {
    Mapping mapping = new_mapping(rows, task, region, space);
    mapping.end = UINT64_MAX;
    return tables_intern(rows->tables, TABLE_MAPPINGS, &mapping);
}

uint32_t rows_placed_mapping(Rows *rows, uint32_t task, const char *region, Space space,
                             uint64_t address, uint64_t offset) {
    Tables *tables = rows->tables;
    Mapping mapping = new_mapping(rows, task, region, space);
    mapping.file = space == SPACE_BSS ? 0 : file_row(rows, region);
    mapping.start = address - MIN(address, offset);
    mapping.offset = offset - MIN(address, offset);
    g_autoptr(GBytes) key = g_bytes_new(&mapping, sizeof mapping);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(rows->mappings, key));
    if (!id) {
        id = tables_add(tables, TABLE_MAPPINGS, &mapping);
        g_hash_table_insert(rows->mappings, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    uint64_t last = address | (tables_info(tables)->page_size - 1);
    if (last >= tables_mapping(tables, id)->end)
        ((Mapping *)tables_change(tables, TABLE_MAPPINGS, id))->end = last + (last < UINT64_MAX);
    return id;
}

uint32_t rows_function(Rows *rows, const char *name, const char *file, bool is_runtime) {
    if (!*name)
        return 0;
    Tables *tables = rows->tables;
    Function function = {.name = tables_intern_string(tables, name), .file = file_row(rows, file)};
    uint32_t *id = idmap_claim(&rows->functions, (uint64_t)function.file << 32 | function.name);
    if (*id == IDMAP_NONE)
        *id = tables_add(tables, TABLE_FUNCTIONS, &function);
    if (is_runtime && !(tables_function(tables, *id)->traits & FUNCTION_RUNTIME))
        ((Function *)tables_change(tables, TABLE_FUNCTIONS, *id))->traits |= FUNCTION_RUNTIME;
    return *id;
}

uint32_t rows_frame(Rows *rows, uint32_t outer, uint32_t function, uint32_t offset) {
    return tables_intern(rows->tables, TABLE_FRAMES, &(Frame){outer, function, offset});
}

uint32_t rows_stack(Rows *rows, uint32_t frame, uint64_t pc) {
    Stack stack = {frame, pc - tables_frame(rows->tables, frame)->offset};
    return tables_intern(rows->tables, TABLE_STACKS, &stack);
}
