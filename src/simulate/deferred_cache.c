#include "sim/deferred_cache.h"
#include "sim/policy.h"
#include "src/simulate/jobs.h"
#include "src/simulate/simulation.h"

static uint64_t capacity = 100;

typedef struct {
    uint64_t memory_pages, fifo_swaps;
    DeferredTotals before_flush, after_flush;
} Row;

typedef struct {
    ReferenceString string;
    Row *rows;
    Census census;
} Sweep;

typedef struct {
    DeferredCache *cache;
    void *fifo;
    uint64_t fifo_swaps;
} Models;

static void feed(void *state, const uint32_t *pages, uint32_t count) {
    Models *models = state;
    deferred_cache_feed(models->cache, pages, count);
    models->fifo_swaps += fifo_policy.feed(models->fifo, pages, count);
}

static bool fill_row(void *shared, unsigned index, GError **error) {
    Sweep *sweep = shared;
    Row *row = &sweep->rows[index];
    uint32_t page_count = string_page_count(&sweep->string);
    g_autoptr(Arena) arena = arena_new();
    Models models = {deferred_cache_new(arena, page_count, row->memory_pages, capacity),
                     policy_create(&fifo_policy, arena, page_count, row->memory_pages)};
    if (!string_feed(&sweep->string, feed, &models, index ? NULL : &sweep->census, error))
        return false;
    row->fifo_swaps = models.fifo_swaps;
    row->before_flush = deferred_cache_totals(models.cache, false);
    row->after_flush = deferred_cache_totals(models.cache, true);
    return true;
}

static void write_rows(Output *output, const Sweep *sweep, unsigned count) {
    static const TableColumn columns[] = {MEMORY_COLUMNS,
                                          {"cache", "cache"},
                                          {"references", NULL},
                                          {"swaps", "swaps"},
                                          {"swaps_before_flush", "unflushed"},
                                          {"savings", "savings"},
                                          {"savings_before_flush", "unflushed"},
                                          {"fifo_swaps", "FIFO swaps"},
                                          {NULL, "vs FIFO"},
                                          {0}};
    Table *table = table_begin(output, "deferred-cache", columns);
    for (const Row *row = sweep->rows; row < sweep->rows + count; row++) {
        cell_memory(table, sweep->string.query->trace, row->memory_pages);
        cell_count(table, capacity);
        cell_count(table, sweep->census.references);
        cell_count(table, row->after_flush.swaps);
        cell_count(table, row->before_flush.swaps);
        cell_count(table, row->after_flush.savings);
        cell_count(table, row->before_flush.savings);
        cell_count(table, row->fifo_swaps);
        cell_share(table, share_of(row->after_flush.swaps, row->fifo_swaps));
    }
    table_end(table);
}

static bool write_deferred_cache(const Query *query, Output *output, GError **error) {
    g_autoptr(GArray) sizes = memory_sizes(query, error);
    if (!sizes)
        return false;
    g_autofree Row *rows = g_new0(Row, sizes->len);
    for (unsigned i = 0; i < sizes->len; i++)
        rows[i].memory_pages = g_array_index(sizes, uint64_t, i);
    Sweep sweep = {{query, STRING_FRESH_IDS}, rows};
    if (!jobs_run(sizes->len, fill_row, &sweep, error))
        return false;

    census_write(output, query->trace, &sweep.census);
    warn_if_sampled(output, query->trace);
    warn_below_window(output, query->trace, smallest_size(sizes));
    write_rows(output, &sweep, sizes->len);
    output_line(output, "\"Unflushed\" is the total before the last deferred pages are brought in. "
                        "The model ignores the references needed to revisit each deferred pointer, "
                        "and that deferring would reorder the string.");
    return true;
}

static const Option options[] = {
    MEMORY_OPTION,
    {"cache", 0, "N", "How many references may be put off (default 100)", option_whole, &capacity},
    {0},
};

static const Report deferred_cache = {
    {"deferred-cache", "What putting off references to absent pages would save", options},
    .write = write_deferred_cache};
REGISTER(simulations, deferred_cache);
