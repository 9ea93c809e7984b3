#include "src/convert/numbering.h"

typedef struct {
    const Tables *pages; // NULL where pages go by their ids
    NumberConsumer *consume;
    void *state;
} Numbering;

static bool is_one_address_space(const Trace *trace) {
    const Tables *tables = trace->tables;
    return tables_info(tables)->level == LEVEL_IMPORTED && !trace->retaken &&
           tables_count(tables, TABLE_PROCESSES) == 1 && tables_count(tables, TABLE_FILES) == 1;
}

static void number_pages(void *state, const uint32_t *ids, uint32_t count) {
    const Numbering *numbering = state;
    uint64_t numbers[MOST_NUMBERS];
    for (uint32_t run; (run = MIN(count, MOST_NUMBERS)); ids += run, count -= run) {
        for (uint32_t i = 0; i < run; i++)
            numbers[i] = numbering->pages ? tables_page(numbering->pages, ids[i])->number : ids[i];
        numbering->consume(numbering->state, numbers, run);
    }
}

bool numbers_feed(const Query *query, NumberConsumer *consume, void *state, GError **error) {
    Trace *trace = query->trace;
    Numbering numbering = {is_one_address_space(trace) ? trace->tables : NULL, consume, state};
    return (!numbering.pages || trace_pages(trace, error)) &&
           string_feed(&(ReferenceString){query, STRING_FRESH_IDS}, number_pages, &numbering, NULL,
                       error);
}
