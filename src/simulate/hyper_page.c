#include "sim/hyper_page.h"
#include "src/simulate/layout.h"
#include "src/simulate/simulation.h"

static Size size_option = {8};
static uint64_t max_interval = 20;

static void feed(void *state, const uint32_t *pages, uint32_t count) {
    hyper_page_feed(state, pages, count);
}

static void write_shares(Output *output, const HyperPage *hyper, uint64_t size) {
    static const TableColumn columns[] = {{"size_pages"},
                                          {"interval", "interval"},
                                          {"fraction", "came in"},
                                          {"pages", "pages"},
                                          {NULL, ""},
                                          {0}};
    Table *table = table_begin(output, "hyper-page", columns);
    for (uint32_t interval = 1; interval <= max_interval; interval++) {
        double share = hyper_page_share(hyper, interval);
        cell_count(table, size);
        cell_count(table, interval);
        cell_share(table, share);
        cell_real(table, share * (double)size, 2);
        cell_bar(table, share);
    }
    table_end(table);
}

static bool write_hyper_page(const Query *query, Output *output, GError **error) {
    uint64_t size = size_in_pages(size_option, tables_info(query->trace->tables)->page_size);
    g_autoptr(Arena) arena = arena_new();
    NamedLayout named;
    if (!check_limit("--size", size, MAX_REACH, error) ||
        !check_limit("--max-interval", max_interval, MAX_INTERVAL, error) ||
        !layout_build(&named, arena, query->trace, LAYOUT_MEMORY, error))
        return false;
    HyperPage *hyper = hyper_page_new(arena, &named.layout, size, max_interval);
    Census census;
    if (!string_feed(&(ReferenceString){query, STRING_PLAIN}, feed, hyper, &census, error))
        return false;
    census_write(output, query->trace, &census);
    warn_if_sampled(output, query->trace);
    output_line(output,
                "Of the %s pages from each page-in upward, how many came in within so many "
                "more records:",
                pretty_count(size).text);
    write_shares(output, hyper, size);
    return true;
}

static const Option options[] = {
    {"size", 0, "SIZE", "The size of a hyper-page (default 8 pages)", option_size, &size_option},
    {"max-interval", 0, "N", "The longest interval, in records (default 20)", option_count,
     &max_interval},
    {0},
};

static const Report hyper_page = {
    {"hyper-page", "How soon the pages above a page-in follow it", options},
    .write = write_hyper_page};
REGISTER(simulations, hyper_page);
