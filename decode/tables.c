#include "decode/tables.h"

#include "decode/schema.h"

#include <string.h>

Tables *tables_new(void) {
    Tables *tables = g_new0(Tables, 1);
    for (TableId table = 0; table < TABLE_COUNT; table++) {
        tables->rows[table] = g_array_new(false, true, schemas[table].row_size);
        g_array_set_size(tables->rows[table], table != TABLE_PAGES);
        tables->changed[table] = g_array_new(false, false, sizeof(uint32_t));
    }
    tables->strings = g_ptr_array_new();
    tables->string_ids = g_hash_table_new(g_str_hash, g_str_equal);
    tables->text = g_string_chunk_new(1 << 14);
    tables_intern_string(tables, "");
    return tables;
}

void tables_free(Tables *tables) {
    if (!tables)
        return;
    for (TableId table = 0; table < TABLE_COUNT; table++) {
        g_array_unref(tables->rows[table]);
        g_array_unref(tables->changed[table]);
        idmap_clear(&tables->interned[table]);
    }
    g_ptr_array_unref(tables->strings);
    g_hash_table_unref(tables->string_ids);
    g_string_chunk_free(tables->text);
    g_free(tables);
}

uint32_t tables_add(Tables *tables, TableId table, const void *row) {
    return g_array_append_vals(tables->rows[table], row, 1)->len - 1;
}

void *tables_row(const Tables *tables, TableId table, uint32_t id) {
    return tables->rows[table]->data + id * schemas[table].row_size;
}

// Rows are hashed and compared by field, because their padding may hold anything.
static uint64_t hash_row(const Field *field, const void *row) {
    uint64_t hash = 0;
    for (; field->size; field++)
        hash = (hash ^ hash >> 29 ^ field_get(field, row)) * 0xbf58476d1ce4e5b9;
    return hash;
}

static bool rows_equal(const Field *field, const void *a, const void *b) {
    while (field->size && field_get(field, a) == field_get(field, b))
        field++;
    return !field->size;
}

uint32_t tables_intern(Tables *tables, TableId table, const void *row) {
    const Field *fields = schemas[table].fields;
    for (uint64_t key = hash_row(fields, row);; key++) {
        uint32_t *id = idmap_claim(&tables->interned[table], key);
        if (*id == IDMAP_NONE)
            return *id = tables_add(tables, table, row);
        if (rows_equal(fields, row, tables_row(tables, table, *id)))
            return *id;
    }
}

StringId tables_intern_string(Tables *tables, const char *text) {
    g_autofree char *shortened =
        strlen(text) > MAX_STRING_LENGTH ? g_strndup(text, MAX_STRING_LENGTH) : NULL;
    if (shortened)
        text = shortened;
    void *id;
    if (g_hash_table_lookup_extended(tables->string_ids, text, NULL, &id))
        return GPOINTER_TO_UINT(id);
    char *kept = g_string_chunk_insert(tables->text, text);
    g_hash_table_insert(tables->string_ids, kept, GUINT_TO_POINTER(tables->strings->len));
    g_ptr_array_add(tables->strings, kept);
    return tables->strings->len - 1;
}

uint32_t tables_intern_region(Tables *tables, const char *name, Space space) {
    return tables_intern(tables, TABLE_REGIONS,
                         &(Region){tables_intern_string(tables, name), space});
}

void *tables_change(Tables *tables, TableId table, uint32_t id) {
    GArray *changed = tables->changed[table];
    if (!changed->len || g_array_index(changed, uint32_t, changed->len - 1) != id)
        g_array_append_val(changed, id);
    return tables_row(tables, table, id);
}

uint32_t tables_stack_function(const Tables *tables, uint32_t stack) {
    return tables_frame(tables, tables_stack(tables, stack)->frame)->function;
}

uint32_t tables_stack_caller(const Tables *tables, uint32_t stack) {
    enum { MAX_RUNTIME_FRAMES = 256 }; // or a deep stack would cost its depth squared
    uint32_t id = tables_stack(tables, stack)->frame;
    for (int depth = 0; id && depth < MAX_RUNTIME_FRAMES; depth++) {
        const Frame *frame = tables_frame(tables, id);
        if (!(tables_function(tables, frame->function)->traits & FUNCTION_RUNTIME))
            return frame->function;
        id = frame->outer;
    }
    return tables_stack_function(tables, stack);
}

uint64_t tables_stack_pc(const Tables *tables, uint32_t stack) {
    const Stack *row = tables_stack(tables, stack);
    const Frame *frame = tables_frame(tables, row->frame);
    return row->bias + tables_function(tables, frame->function)->address + frame->offset;
}
