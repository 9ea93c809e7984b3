#include "decode/table_block.h"

#include "decode/batch.h"
#include "decode/schema.h"

#include <string.h>
#include <zstd.h>

enum { STRINGS_PER_BLOCK_BYTES = 1 << 20, STRINGS_COMPRESSION_LEVEL = 6 };

uint32_t strings_block_append(GByteArray *out, const Tables *tables, uint32_t first,
                              uint64_t *weight) {
    g_autoptr(GString) joined = g_string_new(NULL);
    uint32_t count = 0;
    while (first + count < tables->strings->len && count < BATCH_CAPACITY &&
           joined->len < STRINGS_PER_BLOCK_BYTES) {
        g_string_append(joined, tables_string(tables, first + count++));
        g_string_append_c(joined, 0);
    }
    size_t room = ZSTD_compressBound(joined->len);
    g_autofree uint8_t *packed = g_malloc(room);
    size_t size = ZSTD_compress(packed, room, joined->str, joined->len, STRINGS_COMPRESSION_LEVEL);
    g_assert(!ZSTD_isError(size));
    g_byte_array_append(out, packed, size);
    *weight += joined->len + count * sizeof(char *);
    return count;
}

bool strings_block_read(Cursor *payload, Tables *tables, uint32_t count, uint64_t *weight) {
    unsigned long long size = ZSTD_getFrameContentSize(payload->at, payload->left);
    if (!size || size > STRINGS_PER_BLOCK_BYTES + MAX_STRING_LENGTH + 1)
        return false;
    g_autofree char *joined = g_malloc(size);
    if (ZSTD_decompress(joined, size, payload->at, payload->left) != size || joined[size - 1])
        return false;
    uint32_t found = 0;
    for (const char *at = joined; at < joined + size; at += strlen(at) + 1, found++)
        if (strlen(at) > MAX_STRING_LENGTH)
            return false;
    if (found != count)
        return false;
    *weight += size + count * sizeof(char *);
    char *kept = g_string_chunk_insert_len(tables->text, joined, (gssize)size);
    for (char *at = kept; at < kept + size; at += strlen(at) + 1)
        g_ptr_array_add(tables->strings, at);
    return true;
}

// Records bound the pages. Processes may rightly share one long command line.
static uint64_t weigh_rows(const Tables *tables, TableId table, const uint32_t *ids,
                           uint32_t count) {
    uint64_t weight = table == TABLE_PAGES ? 0 : count * schemas[table].row_size;
    for (const Field *field = schemas[table].fields; field->size; field++)
        for (uint32_t i = 0; field->bound == BOUND_STRINGS && table != TABLE_PROCESSES && i < count;
             i++)
            weight +=
                strlen(tables_string(tables, field_get(field, tables_row(tables, table, ids[i]))));
    return weight;
}

void table_block_append(Coder *coder, GByteArray *out, const Tables *tables, TableId table,
                        const uint32_t *ids, uint32_t count, uint32_t id_base, uint64_t *weight) {
    const Schema *schema = &schemas[table];
    const char *rows = tables->rows[table]->data;
    g_autofree uint64_t *values = g_new(uint64_t, count);
    for (uint32_t i = 0; i < count; i++)
        values[i] = ids[i] + id_base;
    column_append(coder, out, values, sizeof *values, count);
    *weight += weigh_rows(tables, table, ids, count);
    append_varint(out, schema_field_count(schema));
    for (const Field *field = schema->fields; field->size; field++) {
        for (uint32_t i = 0; i < count; i++)
            values[i] = field_get(field, rows + ids[i] * schema->row_size);
        column_append(coder, out, values, sizeof *values, count);
    }
}

static uint64_t greatest_allowed(const Tables *tables, const Field *field, uint32_t id) {
    switch (field->bound) {
    case BOUND_NONE:
        return field->size == 4 ? UINT32_MAX : UINT64_MAX;
    case BOUND_LIMIT:
        return field->limit - 1;
    case BOUND_STRINGS:
        return tables->strings->len - 1;
    case BOUND_EARLIER_ROW:
        return id - 1;
    default:
        return tables_count(tables, field->bound) - 1;
    }
}

// Each id is that of a row to replace, or the next new one. Returns the table's new length, or 0.
static uint32_t length_with(const Tables *tables, TableId table, const uint32_t *ids,
                            uint32_t count) {
    uint32_t length = tables_count(tables, table);
    bool has_none_row = table != TABLE_INFO && table != TABLE_PAGES;
    for (uint32_t i = 0; i < count; i++) {
        if (ids[i] > length || (has_none_row && !ids[i]) ||
            (table == TABLE_PAGES && ids[i] < length))
            return 0;
        length += ids[i] == length;
    }
    return length;
}

bool table_block_read(Coder *coder, Cursor *payload, Tables *tables, TableId table, uint32_t count,
                      uint64_t *weight) {
    const Schema *schema = &schemas[table];
    g_autofree uint32_t *ids = g_new(uint32_t, count);
    column_read(coder, payload, ids, sizeof *ids, count);
    uint64_t stored_fields = cursor_varint(payload);
    uint32_t length = payload->broken || !count ? 0 : length_with(tables, table, ids, count);
    if (!length)
        return false;

    g_autofree uint64_t *values = g_new(uint64_t, count);
    g_autofree char *rows = g_malloc0_n(count, schema->row_size);
    for (const Field *field = schema->fields; field->size && stored_fields--; field++) {
        column_read(coder, payload, values, sizeof *values, count);
        for (uint32_t i = 0; i < count; i++) {
            if (payload->broken || values[i] > greatest_allowed(tables, field, ids[i]))
                return false;
            field_set(field, rows + i * schema->row_size, values[i]);
        }
    }
    g_array_set_size(tables->rows[table], length);
    for (uint32_t i = 0; i < count; i++)
        memcpy(tables_row(tables, table, ids[i]), rows + i * schema->row_size, schema->row_size);
    *weight += weigh_rows(tables, table, ids, count);
    return true;
}

bool table_block_read_field(Coder *coder, Cursor *payload, TableId table, size_t offset,
                            uint32_t count, uint64_t *values) {
    column_read(coder, payload, NULL, sizeof(uint32_t), count);
    uint64_t stored_fields = cursor_varint(payload);
    for (const Field *field = schemas[table].fields; field->size && stored_fields--; field++)
        column_read(coder, payload, field->offset == offset ? values : NULL, sizeof *values, count);
    return !payload->broken;
}
