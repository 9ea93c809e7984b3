#include "src/convert/numbering.h"

struct Numbering {
    const Tables *tables;
    Scan *scan;
    uint64_t *assigned; // by page id, from 1; NULL where pages keep their own numbers
    uint64_t assigned_count;
    uint64_t numbers[BATCH_CAPACITY];
};

static bool is_one_address_space(const Tables *tables) {
    return tables_info(tables)->level == LEVEL_IMPORTED &&
           tables_count(tables, TABLE_PROCESSES) == 1 && tables_count(tables, TABLE_FILES) == 1;
}

Numbering *numbering_new(Trace *trace, const Filter *filter, GError **error) {
    g_autoptr(Numbering) numbering = g_new0(Numbering, 1);
    numbering->tables = trace->tables;
    if (!is_one_address_space(trace->tables))
        numbering->assigned = g_new0(uint64_t, trace->page_count + 1);
    else if (!trace_pages(trace, error))
        return NULL;
    numbering->scan = scan_new(trace, filter, COLUMN_PAGE | COLUMN_FLAGS, SCAN_REFERENCES, error);
    return numbering->scan ? g_steal_pointer(&numbering) : NULL;
}

void numbering_free(Numbering *numbering) {
    if (!numbering)
        return;
    scan_free(numbering->scan);
    g_free(numbering->assigned);
    g_free(numbering);
}

static uint64_t number_of(Numbering *numbering, uint32_t page, uint32_t flags) {
    if (!numbering->assigned)
        return tables_page(numbering->tables, page)->number;
    if (!numbering->assigned[page] || flags_given_back(flags))
        numbering->assigned[page] = ++numbering->assigned_count;
    return numbering->assigned[page];
}

uint32_t numbering_next(Numbering *numbering, const uint64_t **numbers) {
    const Batch *batch = scan_next(numbering->scan);
    uint32_t count = batch ? batch->count : 0;
    for (uint32_t i = 0; i < count; i++)
        numbering->numbers[i] = number_of(numbering, batch->page[i], batch->flags[i]);
    *numbers = numbering->numbers;
    return count;
}

bool numbering_finish(Numbering *numbering, GError **error) {
    return scan_finish(numbering->scan, error);
}
