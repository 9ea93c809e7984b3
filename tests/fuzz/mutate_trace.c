// Takes a trace apart, changes one value, string or block, and puts it together with right sums.
#include "tests/fuzz/fuzzer.h"

#include "decode/record_block.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { MOST_BYTES = 1 << 16, MOST_COLUMNS = 32, RECORD_COLUMNS = 9 };
enum { FLAGS_COLUMN = 1, TIME_COLUMN = 2 };

typedef struct {
    uint32_t type, count;
    GByteArray *payload;
} Part;

static uint64_t below(uint64_t bound) {
    return bound ? ((uint64_t)random() << 33 ^ (uint64_t)random() << 2 ^ random()) % bound : 0;
}

static void clear_part(void *part) {
    g_byte_array_unref(((Part *)part)->payload);
}

static GByteArray *copy_bytes(const uint8_t *bytes, size_t size) {
    return g_byte_array_append(g_byte_array_sized_new(size + 1), bytes, size);
}

static GArray *take_apart(const uint8_t *bytes, size_t size) {
    GArray *parts = g_array_new(false, false, sizeof(Part));
    g_array_set_clear_func(parts, clear_part);
    BlockHeader header;
    for (size_t at = sizeof(FileHeader); at + sizeof header <= size; at += header.size) {
        memcpy(&header, bytes + at, sizeof header);
        at += sizeof header;
        Part part = {header.type, MIN(header.count, BATCH_CAPACITY),
                     copy_bytes(bytes + at, MIN(header.size, size - at))};
        g_array_append_val(parts, part);
    }
    return parts;
}

static void mutate_bytes(GByteArray *bytes) {
    size_t size = bytes->len;
    g_byte_array_set_size(bytes, size + 64);
    g_byte_array_set_size(bytes, LLVMFuzzerMutate(bytes->data, size, bytes->len));
}

static void mutate_strings(Part *part) {
    static uint8_t text[MOST_BYTES];
    size_t size = ZSTD_decompress(text, sizeof text, part->payload->data, part->payload->len);
    if (ZSTD_isError(size))
        return;
    size = LLVMFuzzerMutate(text, size, MIN(size + 256, sizeof text - 1));
    if (!size || text[size - 1])
        text[size++] = 0;
    part->count = 0;
    for (size_t i = 0; i < size; i++)
        part->count += !text[i];
    g_byte_array_set_size(part->payload, ZSTD_compressBound(size));
    g_byte_array_set_size(part->payload,
                          ZSTD_compress(part->payload->data, part->payload->len, text, size, 1));
}

static uint64_t another_value(uint64_t value, uint64_t neighbour) {
    uint64_t bit = UINT64_C(1) << below(below(2) ? 24 : 64);
    LLVMFuzzerMutate((uint8_t *)&neighbour, sizeof neighbour, sizeof neighbour);
    const uint64_t choices[] = {
        0,         below(8),    value + 1, value - 1,  below(value),
        bit,       value ^ bit, bit - 1,   UINT32_MAX, UINT64_MAX - below(2),
        neighbour, INT64_MAX};
    return choices[below(G_N_ELEMENTS(choices))];
}

static void mutate_column(uint64_t *values, uint32_t count) {
    uint32_t first = below(count), length = below(3) ? 1 : 1 + below(count - first);
    uint64_t other = values[below(count)];
    uint64_t value = below(4) ? another_value(values[first], other) : other;
    uint64_t change = value - values[first], step = below(3), way = below(3);
    for (uint32_t i = first; i < first + length; i++)
        values[i] = way == 0 ? value : way == 1 ? values[i] + change : value + (i - first) * step;
}

// Makes the times rise, and writes the summary that the reader checks the columns against.
static void append_summary(GByteArray *out, const uint64_t *flags, uint64_t *times,
                           uint32_t count) {
    uint64_t head[] = {0, 0, 0, times[0], times[0], RECORD_COLUMNS};
    for (uint32_t i = 0; i < count; i++) {
        head[0] |= (uint32_t)flags[i] & ~EVENT_MASK;
        head[1] |= 1U << flags_event(flags[i]);
        head[2] += (flags[i] & RETAKEN_MASK) != 0;
        head[4] = times[i] = MAX(times[i], head[4]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(head); i++)
        append_varint(out, head[i]);
}

// A table's first column is its ids.
static void mutate_columns(Part *part) {
    static uint64_t columns[MOST_COLUMNS][BATCH_CAPACITY];
    g_autoptr(Coder) coder = coder_new();
    bool is_table = part->type != BLOCK_RECORDS;
    Cursor payload = {part->payload->data, part->payload->len};
    uint64_t width = RECORD_COLUMNS;
    if (!is_table)
        record_block_summary(&payload);
    for (size_t i = 0; i < width; i++) {
        column_read(coder, &payload, columns[i], sizeof **columns, part->count);
        if (is_table && !i)
            width = 1 + cursor_varint(&payload) % MOST_COLUMNS;
    }
    if (payload.broken || !part->count)
        return;
    if (below(8)) {
        mutate_column(columns[below(width)], part->count);
    } else {
        uint32_t count = 1 + below(MIN(2 * part->count + 2, BATCH_CAPACITY));
        for (size_t i = 0; i < width; i++)
            for (uint32_t row = part->count; row < count; row++)
                columns[i][row] =
                    is_table && !i ? columns[0][row - 1] + 1 : columns[i][row - part->count];
        part->count = count;
    }
    g_byte_array_set_size(part->payload, 0);
    if (!is_table)
        append_summary(part->payload, columns[FLAGS_COLUMN], columns[TIME_COLUMN], part->count);
    for (size_t i = 0; i < width; i++) {
        column_append(coder, part->payload, columns[i], sizeof **columns, part->count);
        if (is_table && !i)
            append_varint(part->payload, width - 1);
    }
}

static void mutate_parts(GArray *parts) {
    uint32_t index = below(parts->len);
    Part *part = &g_array_index(parts, Part, index);
    switch (below(32)) {
    case 0:
        g_array_remove_index(parts, index);
        return;
    case 1:
        g_array_insert_vals(
            parts, index + below(parts->len - index),
            &(Part){part->type, part->count, copy_bytes(part->payload->data, part->payload->len)},
            1);
        return;
    case 2:
        part->type = below(BLOCK_FIRST_TABLE + TABLE_COUNT + 1);
        return;
    case 3:
        part->count = below(BATCH_CAPACITY + 2);
        return;
    case 4 ... 6:
        mutate_bytes(part->payload);
        return;
    case 7 ... 10:
        part = &g_array_index(parts, Part, parts->len - 1);
    }
    if (part->type == BLOCK_END)
        part->count = below(BATCH_CAPACITY); // so that use_trace() gets another seed
    else if (part->type == BLOCK_STRINGS)
        mutate_strings(part);
    else
        mutate_columns(part);
}

size_t mutate_trace(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    srandom(seed);
    g_autoptr(GArray) parts = take_apart(bytes, size);
    if (!parts->len || !below(64))
        return LLVMFuzzerMutate(bytes, size, room);
    mutate_parts(parts);
    size = sizeof(FileHeader);
    for (unsigned i = 0; i < parts->len; i++) {
        const Part *part = &g_array_index(parts, Part, i);
        BlockHeader header = block_header(part->type, part->count, part->payload);
        if (size + sizeof header + header.size > room)
            break;
        memcpy(mempcpy(bytes + size, &header, sizeof header), part->payload->data, header.size);
        size += sizeof header + header.size;
    }
    return size;
}
