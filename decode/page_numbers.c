#include "decode/page_numbers.h"

#include "decode/block.h"
#include "decode/search.h"
#include "decode/table_block.h"

// Blocks have any length, so what has been decoded is noted for each stretch of this many ids.
enum { STRETCH = 1 << 10 };

typedef struct {
    Block block;
    uint32_t first, end; // ids
    bool is_decoded;
} Part;

struct PageNumbers {
    const Trace *trace;
    uint32_t in_table; // the first pages, which trace_pages() had loaded
    Part *parts;       // the rest
    uint32_t part_count;
    uint64_t *by_id; // takes memory only where it is written
    bool *is_known;  // by stretch
    Coder *coder;
    GByteArray *buffer;
};

PageNumbers *page_numbers_new(const Trace *trace) {
    PageNumbers *numbers = g_new(PageNumbers, 1);
    *numbers = (PageNumbers){trace,
                             tables_count(trace->tables, TABLE_PAGES),
                             g_new(Part, trace->page_blocks->len),
                             trace->page_blocks->len,
                             g_new0(uint64_t, trace->page_count + 1),
                             g_new0(bool, trace->page_count / STRETCH + 1),
                             coder_new(),
                             g_byte_array_new()};
    uint32_t end = trace->page_count;
    for (uint32_t i = numbers->part_count; i--; end = numbers->parts[i].first) {
        Block block = g_array_index(trace->page_blocks, Block, i);
        numbers->parts[i] = (Part){block, end - block.header.count, end};
    }
    return numbers;
}

void page_numbers_free(PageNumbers *numbers) {
    if (!numbers)
        return;
    g_free(numbers->parts);
    g_free(numbers->by_id);
    g_free(numbers->is_known);
    coder_free(numbers->coder);
    g_byte_array_unref(numbers->buffer);
    g_free(numbers);
}

static bool decode(PageNumbers *numbers, Part *part) {
    Cursor payload;
    part->is_decoded =
        block_read_payload(numbers->trace->fd, &part->block, numbers->buffer, &payload) ==
            READ_OK &&
        table_block_read_field(numbers->coder, &payload, TABLE_PAGES, offsetof(Page, number),
                               part->end - part->first, numbers->by_id + part->first);
    return part->is_decoded;
}

static bool learn(PageNumbers *numbers, uint32_t stretch) {
    uint32_t first = stretch * STRETCH, end = first + STRETCH;
    Part *parts = numbers->parts;
    for (size_t i = FIRST_WHERE(at, 0, numbers->part_count, parts[at].end > first);
         i < numbers->part_count && parts[i].first < end; i++)
        if (!parts[i].is_decoded && !decode(numbers, &parts[i]))
            return false;
    numbers->is_known[stretch] = true;
    return true;
}

bool page_numbers_find(PageNumbers *numbers, const uint32_t *ids, uint32_t count, uint64_t *found) {
    for (uint32_t i = 0; i < count; i++)
        if (!numbers->is_known[ids[i] / STRETCH] && !learn(numbers, ids[i] / STRETCH))
            return false;
    for (uint32_t i = 0; i < count; i++)
        found[i] = ids[i] < numbers->in_table ? tables_page(numbers->trace->tables, ids[i])->number
                                              : numbers->by_id[ids[i]];
    return true;
}
